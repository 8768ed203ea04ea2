' Excel saves the add-in's path into each formula, and that path is wrong on a colleague's computer.
' A formula that sejxl wrote has no path, and may not find the add-in until it is entered again.
Option Explicit
Option Private Module

Private Const MAX_ARRAY_FORMULA_LENGTH As Long = 255
Private Const NO_SUCH_MEMBER As Long = 438

' Whether a workbook links to the add-in or has a template's defined names. It reads no cell.
Public Function SejUsesAddin(book As Workbook) As Boolean
    Dim links, link, definedName As Name
    SejUsesAddin = True
    links = book.LinkSources(xlExcelLinks)
    If IsArray(links) Then
        For Each link In links
            If "\" & LCase(Replace(link, "/", "\")) Like "*\sejxl.xlam" Then Exit Function
        Next link
    End If
    For Each definedName In book.Names
        If InStr(1, SejListDefinedNames(), "|" & definedName.Name & "|", vbTextCompare) > 0 Then Exit Function
    Next definedName
    SejUsesAddin = False
End Function

' Enters a workbook's SEJ formulas again without a path, and returns a report.
Public Function SejRepairWorkbook(book As Workbook) As String
    Dim sheet As Worksheet, cell As Object, repairedCount As Long, failure As String, failures As String
    For Each sheet In book.Worksheets
        For Each cell In ListFormulaCells(sheet)
            failure = ReenterFormula(cell, repairedCount)
            If failure <> "" And Len(failures) < 600 Then
                failures = failures & vbLf & sheet.Name & "!" & cell.Address(False, False) & ": " & failure
            End If
        Next cell
    Next sheet
    SejRepairWorkbook = "SEJ formulas entered again: " & repairedCount & "."
    If failures <> "" Then SejRepairWorkbook = SejRepairWorkbook & vbLf & vbLf & "Enter these again yourself." & failures
End Function

' Range.Find is not used: it resets the Find dialog, and breaks other macros' FindNext loops.
Private Function ListFormulaCells(sheet As Worksheet) As Collection
    Dim matches As New Collection, used As Range, area As Range, cell As Range
    Dim formulas, rowIndex As Long, columnIndex As Long
    Set ListFormulaCells = matches
    Set used = sheet.UsedRange
    For columnIndex = 1 To used.Columns.Count
        Set area = used.Columns(columnIndex)
        If SejHasFormulas(area) Then
            formulas = SejToTable(area.Formula)
            For rowIndex = LBound(formulas, 1) To UBound(formulas, 1)
                If MentionsFunction(formulas(rowIndex, LBound(formulas, 2))) Then
                    Set cell = used.Cells(rowIndex - LBound(formulas, 1) + 1, columnIndex)
                    If cell.HasArray Then
                        If cell.Address = cell.CurrentArray.Cells(1, 1).Address Then matches.Add cell
                    ElseIf cell.HasFormula Then
                        matches.Add cell
                    End If
                End If
            Next rowIndex
        End If
    Next columnIndex
End Function

' A quick filter. Python then tells a call from text in quotes.
Private Function MentionsFunction(ByVal formulaText As String) As Boolean
    Dim functionName
    If InStr(1, formulaText, "SEJ_", vbTextCompare) = 0 Then Exit Function
    For Each functionName In Split(SejListFunctions(), "|")
        If InStr(1, formulaText, functionName & "(", vbTextCompare) > 0 Then MentionsFunction = True
    Next functionName
End Function

' Returns the reason for a failure, or "".
Private Function ReenterFormula(cell As Object, repairedCount As Long) As String
    Dim reply, hasFormula2 As Boolean, formulaText As String
    On Error GoTo Failed
    hasFormula2 = SupportsFormula2(cell)
    If hasFormula2 And Not cell.HasArray Then formulaText = cell.Formula2 Else formulaText = cell.Formula
    reply = SejCallPython("repair_formula", Array(formulaText))
    If Not reply(0) Then Exit Function
    formulaText = reply(1)
    If formulaText = "" Then
        ReenterFormula = "it refers to something outside the workbook."
        Exit Function
    ElseIf cell.HasArray Then
        If Len(formulaText) > MAX_ARRAY_FORMULA_LENGTH Then
            ReenterFormula = "a macro can enter an array formula of at most " & MAX_ARRAY_FORMULA_LENGTH & " characters."
            Exit Function
        End If
        cell.CurrentArray.FormulaArray = formulaText
    ElseIf hasFormula2 Then
        cell.Formula2 = formulaText
    Else
        cell.Formula = formulaText
    End If
    repairedCount = repairedCount + 1
    Exit Function
Failed:
    ReenterFormula = Err.Description
End Function

' `cell` is no Range, so that this also compiles in Excel 2019, which has no Formula2.
Private Function SupportsFormula2(cell As Object) As Boolean
    Dim formulaText As String
    On Error Resume Next
    formulaText = cell.Formula2
    SupportsFormula2 = Err.Number <> NO_SUCH_MEMBER
    Err.Clear
End Function
