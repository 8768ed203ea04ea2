' In VBA mode Calc hands over a range itself instead of a copy of its values. That tells a blank
' from a zero, lets an error cell be reported by its address, and is several times faster.
Option VBASupport 1
Option Explicit

Private Const SEJ_START_TIMEOUT_MS = 20000
Private Const SEJ_RETRY_DELAY_MS = 30000

Global SejBridge As Variant
Global SejRetryTicks As Variant

Public Function SEJ_FIT(result, height, breadth)
    If TypeName(result) = "Range" Then
        SEJ_FIT = "#SEJ SEJ_FIT goes around another SEJ function, not around a range."
    Else
        SEJ_FIT = SejPadResult(result, CLng(height), CLng(breadth), _
            "Enter the formula over a larger block with Ctrl+Shift+Enter, " & _
            "and give SEJ_FIT that block's size as its last two numbers.")
    End If
End Function

' One argument of a formula, as the bridge takes it.
Private Function SejConvertArgument(ByVal mayBeGap As Boolean, Optional argument)
    Dim area As Object
    If IsMissing(argument) Then
        SejConvertArgument = ""
    ElseIf TypeName(argument) = "Range" Then
        ' A dot after the argument's own name would make Basic treat any value of it as an object.
        Set area = argument
        Set SejConvertArgument = area.CellRange
    ElseIf mayBeGap And TypeName(argument) = "Double" Then
        ' Calc passes the gap in F(a;;c) as the number 0.
        If argument = 0 Then SejConvertArgument = "" Else SejConvertArgument = argument
    Else
        SejConvertArgument = argument
    End If
End Function

Private Function SejCalculate(ByVal functionName As String, arguments)
    On Error GoTo Failed
    If IsEmpty(SejBridge) Then SejStartBridge
    If IsEmpty(SejBridge) Then
        SejCalculate = SejDescribeFailure("The bridge did not start.")
        Exit Function
    End If
    SejCalculate = SejBridge.invoke(Array(functionName, arguments), Array(), Array())
    Exit Function
Failed:
    SejCalculate = SejDescribeFailure(Error$)
    SejBridge = Empty
End Function

Private Function SejDescribeFailure(ByVal reason As String) As String
    SejDescribeFailure = "#SEJ LibreOffice could not reach sejxl's Python. Recalculate, or run " & _
        "'sejxl addin doctor --host libreoffice' in a terminal. (" & reason & ")"
End Function

' The bridge is a process of its own. LibreOffice's embedded Python is not used, because on Debian
' it takes its modules from the first python3 on PATH.
Private Sub SejStartBridge()
    Dim pipeName As String, deadline As Double, connection As Object
    ' Every formula would otherwise wait for the timeout in turn.
    If GetSystemTicks() < SejRetryTicks Then Exit Sub
    Randomize
    pipeName = "sejxl" & Hex(GetSystemTicks()) & Hex(Rnd * 1E9) & Hex(Rnd * 1E9)
    Shell SejGetBridgeProgram(), 0, SejGetBridgeArguments() & " " & pipeName
    deadline = GetSystemTicks() + SEJ_START_TIMEOUT_MS
    ' Wait is not used: it would process events in the middle of a recalculation.
    Do
        Set connection = SejTryConnect(pipeName)
    Loop While IsNull(connection) And GetSystemTicks() < deadline
    If IsNull(connection) Then
        SejRetryTicks = GetSystemTicks() + SEJ_RETRY_DELAY_MS
        Exit Sub
    End If
    Set SejBridge = CreateUnoService("com.sun.star.bridge.BridgeFactory") _
        .createBridge("", "urp", connection, Nothing).getInstance("sejxl")
End Sub

Private Function SejTryConnect(ByVal pipeName As String) As Object
    On Error Resume Next
    Set SejTryConnect = CreateUnoService("com.sun.star.connection.Connector").connect("pipe,name=" & pipeName)
End Function
