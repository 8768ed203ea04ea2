' The ribbon's buttons. Python does the work; see sejxl/hosts/ribbon.py.
Option Explicit
Option Private Module

' A hidden name on each sheet that Write results made, holding the name that it gave the sheet.
Private Const MARKER_NAME As String = "sejxl.written"

Public Sub SejRunButton(control As Object)
    Dim message As String
    On Error GoTo Failed
    Application.StatusBar = "sejxl is working..."
    ' Also keeps Excel from asking, during a long run, whether to go on waiting.
    Application.DisplayAlerts = False
    message = ExecuteCommand(control.Tag)
Finish:
    On Error Resume Next
    Application.StatusBar = False
    Application.DisplayAlerts = True
    SejCallPython "run_command", Array("cleanup", "")
    If message <> "" Then MsgBox message, vbInformation, "sejxl"
    Exit Sub
Failed:
    message = "The command failed. " & Err.Description
    Resume Finish
End Sub

Private Function ExecuteCommand(ByVal tag As String) As String
    Dim book As Workbook, bookName As String, plan, reply, request() As Variant, path As String, i As Long
    Set book = Application.ActiveWorkbook
    If Not book Is Nothing Then bookName = book.Name
    If tag = "repair" Then
        RequireWorkbook book
        ExecuteCommand = SejRepairWorkbook(book)
        Exit Function
    End If
    If tag = "selftest" Then tag = tag & " " & RegisterWithWorkbookOpen()
    ' The path for the workbook's copy or "", then four texts per dialog.
    plan = ToList(SejCallPython("run_command", Array("prepare", tag, bookName)))
    ReDim request(0 To 1)
    request(0) = "execute"
    request(1) = tag
    If plan(0) <> "" Then
        RequireWorkbook book
        AppendItem request, plan(0)
    End If
    For i = 1 To UBound(plan) Step 4
        path = AskForPath(plan(i), plan(i + 1), plan(i + 2), plan(i + 3))
        If path = "" Then Exit Function
        AppendItem request, path
    Next i
    If plan(0) <> "" Then
        ' A copy has the unsaved edits too, and is a local file even if the workbook is on OneDrive.
        Application.Calculate
        book.SaveCopyAs plan(0)
    End If
    ' A message, then a verb and a target per action.
    reply = ToList(SejCallPython("run_command", request))
    ExecuteCommand = reply(0)
    For i = 1 To UBound(reply) Step 2
        PerformAction book, reply(i), reply(i + 1)
    Next i
End Function

Private Function RegisterWithWorkbookOpen() As String
    Dim emptyBook As Workbook
    If Application.ActiveWorkbook Is Nothing Then Set emptyBook = Application.Workbooks.Add
    RegisterWithWorkbookOpen = SejRegisterFunctions()
    If Not emptyBook Is Nothing Then emptyBook.Close False
End Function

Private Sub RequireWorkbook(book As Workbook)
    If book Is Nothing Then Err.Raise 1000, "sejxl", "Open a workbook and enable editing first."
End Sub

' xlwings returns a list of one item as that item.
Private Function ToList(reply)
    If IsArray(reply) Then ToList = reply Else ToList = Array(reply)
End Function

Private Sub AppendItem(items() As Variant, ByVal item As String)
    ReDim Preserve items(0 To UBound(items) + 1)
    items(UBound(items)) = item
End Sub

' Returns "" if the user cancels.
Private Function AskForPath(ByVal kind As String, ByVal title As String, ByVal fileName As String, ByVal fileFilter As String) As String
    Dim picker As Object, answer
    If kind = "directory" Then
        Set picker = Application.FileDialog(4) ' msoFileDialogFolderPicker
        picker.Title = title
        If picker.Show <> 0 Then answer = picker.SelectedItems(1)
    ElseIf kind = "open" Then
        answer = Application.GetOpenFilename(Title:=title)
    Else
        answer = Application.GetSaveAsFilename(InitialFileName:=fileName, FileFilter:=fileFilter, Title:=title)
    End If
    If VarType(answer) = vbString Then AskForPath = answer
End Function

Private Sub PerformAction(book As Workbook, ByVal verb As String, ByVal target As String)
    Dim separator As Long
    Select Case verb
    Case "new"
        SejRepairWorkbook Application.Workbooks.Add(target)
    Case "import"
        ImportResults book, target
    Case "open"
        On Error Resume Next ' one of that name may be open; the message says where the file is
        Application.Workbooks.Open target
    Case "show"
        On Error Resume Next
        ThisWorkbook.FollowHyperlink target
    Case "goto"
        On Error Resume Next ' the sheet may be hidden
        separator = InStrRev(target, "!")
        Application.Goto book.Worksheets(Left(target, separator - 1)).Range(Mid(target, separator + 1))
    End Select
End Sub

' The old sheets are deleted only after the new ones are copied.
Private Sub ImportResults(book As Workbook, ByVal path As String)
    Dim source As Workbook, sheet As Worksheet, oldSheets As Collection, i As Long
    Dim sheetNames() As String, visibility() As Long, temporaryPrefix As String, errorMessage As String
    Set oldSheets = FindResultSheets(book)
    If oldSheets.Count > 0 Then
        If MsgBox("Replace the " & oldSheets.Count & " sheets of results that sejxl wrote before? " & _
            "To keep one, cancel and rename it.", vbOKCancel, "sejxl") <> vbOK Then Exit Sub
    End If
    Set source = Application.Workbooks.Add(path)
    ReDim sheetNames(1 To source.Worksheets.Count)
    ReDim visibility(1 To source.Worksheets.Count)
    temporaryPrefix = "sejxl " & Format(Now, "hhnnss") & " "
    For i = 1 To UBound(sheetNames)
        Set sheet = source.Worksheets(i)
        sheetNames(i) = sheet.Name
        visibility(i) = sheet.Visible
        sheet.Visible = xlSheetVisible
        sheet.Name = temporaryPrefix & i
    Next i
    ' Copied in one call, the charts keep pointing at their own data.
    On Error Resume Next
    source.Worksheets.Copy After:=book.Sheets(book.Sheets.Count)
    If Err.Number <> 0 Then errorMessage = "Excel could not add sheets to this workbook. " & Err.Description
    On Error GoTo 0
    source.Close False
    If errorMessage <> "" Then Err.Raise 1000, "sejxl", errorMessage
    book.Activate
    book.Worksheets(temporaryPrefix & 1).Select
    For Each sheet In oldSheets
        sheet.Delete
    Next sheet
    For i = 1 To UBound(sheetNames)
        Set sheet = book.Worksheets(temporaryPrefix & i)
        sheet.Name = MakeUniqueName(book, "SEJ " & sheetNames(i))
        sheet.Names.Add Name:=MARKER_NAME, RefersTo:=FormatMarker(sheet), Visible:=False
        sheet.Visible = visibility(i)
    Next i
End Sub

' A sheet that the user renamed or copied has become the user's.
Private Function FindResultSheets(book As Workbook) As Collection
    Dim matches As New Collection, sheet As Worksheet, definedName As Name
    For Each sheet In book.Worksheets
        For Each definedName In sheet.Names
            If Right(definedName.Name, Len(MARKER_NAME)) = MARKER_NAME And definedName.RefersTo = FormatMarker(sheet) Then matches.Add sheet
        Next definedName
    Next sheet
    Set FindResultSheets = matches
End Function

Private Function FormatMarker(sheet As Worksheet) As String
    FormatMarker = "=""" & Replace(sheet.Name, """", """""") & """"
End Function

Private Function MakeUniqueName(book As Workbook, ByVal baseName As String) As String
    Dim candidate As String, attemptCount As Long
    candidate = Left(baseName, 31)
    Do While HasSheet(book, candidate)
        attemptCount = attemptCount + 1
        candidate = Left(baseName, 27) & " " & (attemptCount + 1)
    Loop
    MakeUniqueName = candidate
End Function

Private Function HasSheet(book As Workbook, ByVal sheetName As String) As Boolean
    Dim sheet As Object
    For Each sheet In book.Sheets
        If LCase(sheet.Name) = LCase(sheetName) Then HasSheet = True
    Next sheet
End Function
