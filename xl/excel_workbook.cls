Option Explicit

Private WithEvents host As Application
Private triedRegistration As Boolean
Private pendingWorkbook As String

Private Sub Workbook_Open()
    Set host = Application
End Sub

' Excel refuses to describe functions while no workbook is showing, as when it starts.
Private Sub host_WorkbookActivate(ByVal Wb As Workbook)
    If Wb.Name = pendingWorkbook Then
        pendingWorkbook = ""
        RepairSilently Wb
    End If
    If triedRegistration Then Exit Sub
    triedRegistration = True
    On Error Resume Next
    SejRegisterFunctions
End Sub

' While Protected View is still closing, Excel can refuse calls. Then the repair is done again later.
Private Sub host_WorkbookOpen(ByVal Wb As Workbook)
    RepairSilently Wb
    On Error Resume Next
    If Application.ProtectedViewWindows.Count > 0 Then pendingWorkbook = Wb.Name
End Sub

Private Sub RepairSilently(ByVal Wb As Workbook)
    Dim wasSaved As Boolean
    On Error GoTo Failed
    If Wb.IsAddin Then Exit Sub
    If Not SejUsesAddin(Wb) Then Exit Sub
    wasSaved = Wb.Saved
    SejRepairWorkbook Wb
    If wasSaved And Not Wb.Saved Then Wb.Saved = True
Failed:
End Sub
