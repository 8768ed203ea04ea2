"""The workbook template and its invented example."""
