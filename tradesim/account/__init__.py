"""The rules of money, written once as a compiled kernel."""
