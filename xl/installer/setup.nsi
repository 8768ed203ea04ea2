; The per-user installer. build.py defines VERSION, PAYLOAD and OUTPUT.
; Exit status: 0 done, 1 cancelled, 2 failed.
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor zlib
SetDateSave off
AllowSkipFiles off

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\sejxl"
!define RUNTIME "$INSTDIR\sejxl-python"
!define PYTHON "${RUNTIME}\python.exe"
!define SHORTCUTS "$SMPROGRAMS\sejxl"

Name "sejxl"
BrandingText "sejxl ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\sejxl"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "sejxl"
VIAddVersionKey FileDescription "sejxl installer"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!define MUI_WELCOMEPAGE_TEXT "This adds structured expert judgement to Excel, for your Windows \
    account only. It needs no administrator and no network, and changes no other \
    Python.$\r$\n$\r$\nSave your work and close Excel, then choose Install."
!define MUI_FINISHPAGE_TEXT "Start Excel, and choose Self-test on the new SEJ tab.$\r$\n$\r$\nIf \
    the tab is missing, choose 'sejxl doctor' in the Start menu."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Excel locks the add-in, and Windows denies write access to a running python.exe.
!macro WaitUntilUnused
    ${Do}
        StrCpy $1 ""
        ${If} ${FileExists} "${PYTHON}"
            ClearErrors
            FileOpen $0 "${PYTHON}" a
            ${If} ${Errors}
                StrCpy $1 "sejxl is in use. Close Excel, LibreOffice and any sejxl command"
            ${EndIf}
            FileClose $0
        ${EndIf}
        FindWindow $0 "XLMAIN"
        ${If} $0 <> 0
            StrCpy $1 "Excel is open. Save your work and close it"
        ${EndIf}
        ${If} $1 == ""
            ${Break}
        ${EndIf}
        ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$1, then choose Retry." /SD IDCANCEL IDRETRY`
            SetErrorLevel 1
            Quit
        ${EndIf}
    ${Loop}
!macroend

!macro RunSetup action
    nsExec::ExecToStack '"${PYTHON}" -I -m sejxl.hosts.setup ${action}'
    Pop $0
    Pop $1
!macroend

Function .onInit
    ${IfNot} ${AtLeastWin10}
        MessageBox MB_OK|MB_ICONSTOP "sejxl needs Windows 10 or later." /SD IDOK
        SetErrorLevel 2
        Quit
    ${EndIf}
FunctionEnd

Section
    !insertmacro WaitUntilUnused
    SetDetailsPrint textonly
    ; An upgrade keeps no module of the previous version.
    RMDir /r "${RUNTIME}"
    SetOutPath "$INSTDIR"
    File "sejxl.cmd"
    File "/oname=Third-party licences.txt" "${PAYLOAD}/licences.txt"
    ; Registered first, so that an interrupted installation can be removed.
    WriteUninstaller "$INSTDIR\uninstall.exe"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "sejxl"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
    SetOutPath "${RUNTIME}"
    File /r "${PAYLOAD}/runtime/*"
    SectionGetSize 0 $0
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize $0

    SetOutPath "$INSTDIR"
    CreateDirectory "${SHORTCUTS}"
    CreateShortcut "${SHORTCUTS}\sejxl doctor.lnk" "$SYSDIR\cmd.exe" '/k sejxl.cmd addin doctor'
    CreateShortcut "${SHORTCUTS}\sejxl terminal.lnk" "$SYSDIR\cmd.exe" \
        '/k set "PATH=$INSTDIR;%PATH%" & cd /d "$DOCUMENTS"'
    CreateShortcut "${SHORTCUTS}\sejxl licences.lnk" "$INSTDIR\Third-party licences.txt"

    DetailPrint "Installing the add-in..."
    !insertmacro RunSetup install
    ${If} $0 != 0
        MessageBox MB_OK|MB_ICONSTOP "The add-in was not installed.$\r$\n$\r$\n$1" /SD IDOK
        SetErrorLevel 2
        Abort
    ${EndIf}
    SetErrorLevel 0
SectionEnd

Section Uninstall
    !insertmacro WaitUntilUnused
    SetDetailsPrint textonly
    !insertmacro RunSetup uninstall
    ; A damaged Python cannot remove the add-in, which would then fail in every formula.
    ${If} $0 != 0
        Delete "$APPDATA\Microsoft\Excel\XLSTART\sejxl.xlam"
    ${EndIf}
    ; Only our own files: the user may have saved others in $INSTDIR.
    RMDir /r "${RUNTIME}"
    Delete "$INSTDIR\sejxl.cmd"
    Delete "$INSTDIR\Third-party licences.txt"
    Delete "$INSTDIR\uninstall.exe"
    SetOutPath "$TEMP"
    RMDir "$INSTDIR"
    Delete "${SHORTCUTS}\sejxl *.lnk"
    RMDir "${SHORTCUTS}"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
    SetErrorLevel 0
SectionEnd
