@"%~dp0sejxl-python\python.exe" -I -m sejxl %*
