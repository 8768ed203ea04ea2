' Registers the functions' help with Excel's function wizard.
Option Explicit
Option Private Module

Private isRegistered As Boolean

' Returns Excel's error message, or "" on success.
Public Function SejRegisterFunctions() As String
    If isRegistered Then Exit Function
    SejRegisterFunctions = TryDescribeFunctions()
    If SejRegisterFunctions <> "" Then SejRegisterFunctions = DescribeWhileVisible()
    isRegistered = SejRegisterFunctions = ""
    ThisWorkbook.Saved = True
End Function

' MacroOptions can refuse a hidden workbook. Every state is restored, whatever fails.
Private Function DescribeWhileVisible() As String
    Dim activeBook As Workbook, hadEvents As Boolean, hadScreenUpdating As Boolean
    On Error Resume Next
    Set activeBook = Application.ActiveWorkbook
    hadEvents = Application.EnableEvents
    hadScreenUpdating = Application.ScreenUpdating
    Application.EnableEvents = False
    Application.ScreenUpdating = False
    ThisWorkbook.IsAddin = False
    DescribeWhileVisible = TryDescribeFunctions()
    ThisWorkbook.IsAddin = True
    activeBook.Activate
    Application.ScreenUpdating = hadScreenUpdating
    Application.EnableEvents = hadEvents
    Err.Clear
End Function

Private Function TryDescribeFunctions() As String
    On Error GoTo Failed
    SejDescribeFunctions
    Exit Function
Failed:
    TryDescribeFunctions = "Error " & Err.Number & ": " & Err.Description
End Function
