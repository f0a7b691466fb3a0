; Installs for one user, so it needs no administrator. scripts/cross/package.sh defines VERSION, STAGE and OUT.
Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
Name Porthole
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\Porthole"

!include LogicLib.nsh
!include MUI2.nsh
!include WordFunc.nsh

!define PROGRAM "$INSTDIR\porthole.exe"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Porthole"
!define LINK_KEY "Software\Classes\porthole"
!define STOP_SECONDS 420 ; for a game that is slow to save, and the hand-over

!define MUI_ICON porthole.ico
!define MUI_UNICON porthole.ico
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Porthole will be removed. Your key and your worlds stay on this computer."
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A program that runs cannot be deleted. Each running Porthole has a hidden window, and closing that is a gentle stop.
!macro RemoveProgram
    Delete "${PROGRAM}"
    ${If} ${FileExists} "${PROGRAM}"
        MessageBox MB_OKCANCEL "Porthole is running. It will save any game that it hosts, and then quit." /SD IDOK IDOK +2
        Abort "Nothing was changed."
        DetailPrint "Waiting for Porthole to save and quit..."
        SetDetailsPrint none
        ${For} $1 1 ${STOP_SECONDS}
            StrCpy $0 0
            ${Do}
                FindWindow $0 PortholeProcess "" 0 $0
                ${IfThen} $0 = 0 ${|} ${ExitDo} ${|}
                SendMessage $0 ${WM_CLOSE} 0 0 /TIMEOUT=1000
            ${Loop}
            Sleep 1000
            Delete "${PROGRAM}"
            ${IfNot} ${FileExists} "${PROGRAM}"
                ${ExitFor}
            ${EndIf}
        ${Next}
        SetDetailsPrint both
    ${EndIf}
    ${If} ${FileExists} "${PROGRAM}"
        Abort "Porthole is still running. Quit it, and try again."
    ${EndIf}
!macroend

; Leaves ";FOLDER" in the user's PATH, or takes it out. A PATH too long for NSIS's strings is left alone.
!macro SetPathEntry ENTRY
    ClearErrors
    ReadRegStr $0 HKCU Environment Path
    StrLen $1 "$0;$INSTDIR;;"
    ${IfNot} ${Errors}
    ${AndIf} $1 < ${NSIS_MAX_STRLEN}
        ${WordReplace} "$0;" ";$INSTDIR;" ";" "+" $0
        StrCpy $0 $0 -1
        WriteRegExpandStr HKCU Environment Path "$0${ENTRY}"
        SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
    ${EndIf}
!macroend

Section
    !insertmacro RemoveProgram
    SetOutPath $INSTDIR
    File /r "${STAGE}/*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    ; Minimised, so that the console which Windows 10 makes for a moment is not seen.
    CreateShortcut "$SMPROGRAMS\Porthole.lnk" "${PROGRAM}" "" "" 0 SW_SHOWMINIMIZED "" "Share a game with a code"
    !insertmacro SetPathEntry ";$INSTDIR"

    WriteRegStr HKCU ${LINK_KEY} "" "URL:Porthole invite"
    WriteRegStr HKCU ${LINK_KEY} "URL Protocol" ""
    ; After "--", a link with a quote in it cannot pass for an option.
    WriteRegStr HKCU "${LINK_KEY}\shell\open\command" "" '"${PROGRAM}" ui -- "%1"'

    WriteRegStr HKCU ${UNINSTALL_KEY} DisplayName Porthole
    WriteRegStr HKCU ${UNINSTALL_KEY} DisplayVersion "${VERSION}"
    WriteRegStr HKCU ${UNINSTALL_KEY} DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU ${UNINSTALL_KEY} UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU ${UNINSTALL_KEY} NoModify 1
    WriteRegDWORD HKCU ${UNINSTALL_KEY} NoRepair 1
SectionEnd

; The key and the worlds are in $LOCALAPPDATA\Porthole, which stays.
Section Uninstall
    !insertmacro RemoveProgram
    RMDir /r "$INSTDIR\licences"
    Delete "$INSTDIR\uninstall.exe"
    RMDir $INSTDIR
    Delete "$SMPROGRAMS\Porthole.lnk"
    !insertmacro SetPathEntry ""
    DeleteRegValue HKCU "Software\Microsoft\Windows\CurrentVersion\Run" Porthole
    DeleteRegKey HKCU ${LINK_KEY}
    DeleteRegKey HKCU ${UNINSTALL_KEY}
SectionEnd
