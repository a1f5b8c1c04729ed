import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))  # For study_tools, here and in spawned workers.
