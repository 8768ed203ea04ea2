"""Run a command while a window of Excel's class exists. Succeeds if its exit status is 1."""

import subprocess
import sys

import win32gui

window_class = win32gui.WNDCLASS()
window_class.lpszClassName, window_class.lpfnWndProc = "XLMAIN", {}
win32gui.CreateWindow(win32gui.RegisterClass(window_class), "Excel", 0, 0, 0, 9, 9, 0, 0, 0, None)
sys.exit(subprocess.run(sys.argv[1:]).returncode != 1)
