"""What every part needs: errors, settings, files, compiling, and the loader of users' code."""
