"""What Excel allows a VBA function."""

# After 60 to 90 seconds Excel reports that it is waiting for an OLE action.
CELL_TIMEOUT_SECONDS = 30
# A longer text in an array, or a taller array, can turn the whole result into #VALUE!.
MAX_ARRAY_TEXT_LENGTH = 255
MAX_RESULT_ROWS = 65_535
