' The body of every SEJ function: read the arguments and call Python.
Option Explicit
Option Private Module

' A range larger than this, such as A:E, is read only as far as the sheet is in use.
Private Const MAX_UNTRIMMED_CELLS As Long = 10000
Private Const MAX_ARGUMENT_TEXT_LENGTH As Long = 255

' The last message that was truncated on its way into SEJ_FIT, which restores it.
Private fullMessage As String

' `definedNames` has, for each argument, the defined name that replaces it in a template, or "".
Public Function SejCalculate(ByVal functionName As String, ByVal useNamedTables As Boolean, definedNames, arguments)
    Dim request() As Variant, area As Range, i As Long
    On Error GoTo Failed
    If useNamedTables Then arguments = FillNamedTables(definedNames, arguments)
    ' The function's name, then for each argument its values and the origin of its range.
    ReDim request(0 To 2 * UBound(arguments) + 2)
    request(0) = functionName
    For i = 0 To UBound(arguments)
        If IsObject(arguments(i)) Then
            Set area = arguments(i)
            request(2 * i + 1) = ReadValues(area)
            request(2 * i + 2) = Array(area.Worksheet.Name, area.Row, area.Column)
        ElseIf Not IsMissing(arguments(i)) Then
            request(2 * i + 1) = arguments(i)
        End If
    Next i
    SejCalculate = TruncateForFit(SejCallPython("calculate_cell", request))
    Exit Function
Failed:
    SejCalculate = TruncateForFit("#SEJ " & Err.Description)
End Function

' Excel may refuse a long text as the argument of another function.
Private Function TruncateForFit(result)
    TruncateForFit = result
    If VarType(result) <> vbString Then Exit Function
    If Len(result) <= MAX_ARGUMENT_TEXT_LENGTH Or TypeName(Application.Caller) <> "Range" Then Exit Function
    If InStr(1, Application.Caller.Cells(1, 1).Formula, "SEJ_FIT(", vbTextCompare) = 0 Then Exit Function
    fullMessage = result
    TruncateForFit = TruncateText(result)
End Function

Private Function TruncateText(ByVal text As String) As String
    TruncateText = text
    If Len(text) > MAX_ARGUMENT_TEXT_LENGTH Then TruncateText = Left(text, MAX_ARGUMENT_TEXT_LENGTH - 3) & "..."
End Function

' An old-style array formula keeps its size, as it does in a workbook saved by LibreOffice.
Public Function SejFitToCaller(result)
    Dim block As Range, values
    If IsObject(result) Then values = result.Value Else values = result
    SejFitToCaller = values
    If VarType(values) = vbString Then
        If values = TruncateText(fullMessage) Then SejFitToCaller = fullMessage
    End If
    If TypeName(Application.Caller) <> "Range" Then Exit Function
    Set block = Application.Caller
    If block.CountLarge = 1 Then Exit Function
    If Not block.HasArray Then Exit Function
    If VarType(values) = vbString Then values = TruncateText(values)
    SejFitToCaller = SejPadResult(values, block.Rows.Count, block.Columns.Count, _
        "Delete the block and enter the formula again in its first cell.")
End Function

' Excel does not know that the formula depends on these tables, so it is made volatile. A table's
' own formulas might not have been calculated yet: then none is used, and Python asks for ranges.
Private Function FillNamedTables(definedNames, arguments)
    Dim book As Workbook, definedName As Name, table As Range, filled, i As Long
    Application.Volatile
    Set book = Application.Caller.Worksheet.Parent
    FillNamedTables = arguments
    filled = arguments
    For Each definedName In book.Names
        For i = 0 To UBound(arguments)
            If IsMissing(arguments(i)) And LCase(definedName.Name) = LCase(definedNames(i)) Then
                Set table = ResolveName(definedName)
                If SejHasFormulas(table) Then Exit Function
                Set filled(i) = table
            End If
        Next i
    Next definedName
    FillNamedTables = filled
End Function

Private Function ResolveName(definedName As Name) As Range
    On Error GoTo InvalidName
    Set ResolveName = Application.Caller.Worksheet.Evaluate(definedName.Name)
    Exit Function
InvalidName:
    Err.Raise 1000, "sejxl", "The name " & definedName.Name & " no longer refers to cells. " & _
        "Correct it under Formulas, Name Manager."
End Function

Public Function SejHasFormulas(table As Range) As Boolean
    Dim state
    state = table.HasFormula
    If IsNull(state) Then SejHasFormulas = True Else SejHasFormulas = state
End Function

Private Function ReadValues(ByVal area As Range)
    Dim values, exactValues, used As Range, rowIndex As Long, columnIndex As Long
    If area.Areas.Count > 1 Then
        Err.Raise 1000, "sejxl", area.Address(False, False) & " has several areas. Pass one rectangular range."
    End If
    If area.CountLarge > MAX_UNTRIMMED_CELLS Then
        Set used = area.Worksheet.UsedRange
        Set area = area.Resize(ClampSize(used.Row + used.Rows.Count - area.Row, area.Rows.Count), _
            ClampSize(used.Column + used.Columns.Count - area.Column, area.Columns.Count))
    End If
    ' Value tells a date from a number, but rounds a cell formatted as money to four decimals.
    values = area.Value
    exactValues = area.Value2
    If IsArray(values) Then
        For rowIndex = 1 To UBound(values, 1)
            For columnIndex = 1 To UBound(values, 2)
                If VarType(values(rowIndex, columnIndex)) = vbCurrency Then values(rowIndex, columnIndex) = exactValues(rowIndex, columnIndex)
            Next columnIndex
        Next rowIndex
    ElseIf VarType(values) = vbCurrency Then
        values = exactValues
    End If
    ReadValues = values
End Function

Private Function ClampSize(ByVal size As Long, ByVal maximum As Long) As Long
    ClampSize = size
    If size > maximum Then ClampSize = maximum
    If size < 1 Then ClampSize = 1
End Function
