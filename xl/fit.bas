' Both programs load this file, so it keeps to what VBA and LibreOffice Basic share.

' A result as a block of exactly this size: padded with empty text, never cut off.
Public Function SejPadResult(result, ByVal rowCount As Long, ByVal columnCount As Long, ByVal advice As String)
    Dim block() As Variant, table, rowIndex As Long, columnIndex As Long, resultRows As Long, resultColumns As Long
    Dim firstRow As Long, firstColumn As Long, filledCount As Long, cellValue
    table = SejToTable(result)
    firstRow = LBound(table, 1)
    firstColumn = LBound(table, 2)
    resultRows = UBound(table, 1) - firstRow + 1
    resultColumns = UBound(table, 2) - firstColumn + 1
    If resultRows > rowCount Or resultColumns > columnCount Then
        table = SejToTable("#SEJ This result needs " & resultRows & " rows by " & resultColumns & _
            " columns and has room for " & rowCount & " by " & columnCount & ". " & advice)
        firstRow = 0: firstColumn = 0: resultRows = 1: resultColumns = 1
    End If
    ' The same lower bounds as the result's keep the inner loops short: Basic is slow.
    ReDim block(firstRow To firstRow + rowCount - 1, firstColumn To firstColumn + columnCount - 1)
    For rowIndex = firstRow To firstRow + rowCount - 1
        If rowIndex < firstRow + resultRows Then filledCount = resultColumns Else filledCount = 0
        For columnIndex = firstColumn To firstColumn + filledCount - 1
            cellValue = table(rowIndex, columnIndex)
            If IsEmpty(cellValue) Then cellValue = ""
            block(rowIndex, columnIndex) = cellValue
        Next columnIndex
        For columnIndex = firstColumn + filledCount To firstColumn + columnCount - 1
            block(rowIndex, columnIndex) = ""
        Next columnIndex
    Next rowIndex
    SejPadResult = block
End Function

' A single value, a row or a table as rows and columns.
Public Function SejToTable(result)
    Dim table() As Variant, columnIndex As Long
    If Not IsArray(result) Then
        ReDim table(0 To 0, 0 To 0)
        table(0, 0) = result
    ElseIf SejHasColumns(result) Then
        SejToTable = result
        Exit Function
    Else
        ReDim table(0 To 0, LBound(result) To UBound(result))
        For columnIndex = LBound(result) To UBound(result)
            table(0, columnIndex) = result(columnIndex)
        Next columnIndex
    End If
    SejToTable = table
End Function

Private Function SejHasColumns(values) As Boolean
    On Error GoTo OneDimension
    SejHasColumns = UBound(values, 2) >= 0
    Exit Function
OneDimension:
    SejHasColumns = False
End Function
