' Starts xlwings' Python server. xlwings' own VBA is left out, because it lets the active workbook
' choose the interpreter and its path. Here both are fixed when the add-in is built.
Option Explicit
Option Private Module

Private Declare PtrSafe Function LoadLibraryW Lib "kernel32" (ByVal path As LongPtr) As LongPtr
#If Win64 Then
Private Const DLL_NAME As String = "xlwings64-{xlwings}.dll"
Private Declare PtrSafe Function XLPyDLLActivateAuto Lib "xlwings64-{xlwings}.dll" (ByRef result As Variant, ByVal commandLine As String, ByVal mode As Long) As Long
#Else
Private Const DLL_NAME As String = "xlwings32-{xlwings}.dll"
Private Declare PtrSafe Function XLPyDLLActivateAuto Lib "xlwings32-{xlwings}.dll" (ByRef result As Variant, ByVal commandLine As String, ByVal mode As Long) As Long
#End If

Private dllLoaded As Boolean
Private startError As String
Private failedAt As Date

' No workbook is passed: xlwings would look in it for sheets of Python code.
Public Function SejCallPython(ByVal entryPoint As String, ByVal request As Variant)
    ' A formula can name any function of an add-in, and must not run ribbon commands.
    If entryPoint <> "calculate_cell" And TypeName(Application.Caller) = "Range" Then Err.Raise 1000, "sejxl", "Not for cells."
    SejCallPython = GetServer().CallUDF("sejxl.hosts.excel_server", entryPoint, request)
End Function

Private Function GetServer() As Object
    Dim server As Variant, path As String
    If Not dllLoaded Then
        path = SejGetDllDirectory() & "\" & DLL_NAME
        dllLoaded = LoadLibraryW(StrPtr(path)) <> 0
    End If
    If Not dllLoaded Then
        Err.Raise 1000, "sejxl", "The add-in no longer matches its Python: " & DLL_NAME & _
            " is missing. Close Excel, and run sejxl-setup.exe or 'sejxl addin install' again."
    End If
    ' A failed start can take two minutes, which every formula would otherwise wait for in turn.
    If startError <> "" And DateDiff("s", failedAt, Now) < 30 Then Err.Raise 1000, "sejxl", startError
    If XLPyDLLActivateAuto(server, SejGetServerCommand(), 1) <> 0 Then
        startError = "Python did not start. Choose 'sejxl doctor' in the Start menu, or run 'sejxl addin doctor'. (" & server & ")"
        failedAt = Now
        Err.Raise 1000, "sejxl", startError
    End If
    Set GetServer = server
End Function
