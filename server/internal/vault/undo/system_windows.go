package undo

import (
	"fmt"

	"golang.org/x/sys/windows"
)

const errOtherVolume = windows.ERROR_NOT_SAME_DEVICE

// identify returns the ID of a [state].
func identify(path string) string {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return ""
	}
	handle, err := windows.CreateFile(name, 0, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, nil,
		windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return ""
	}
	defer windows.CloseHandle(handle)
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil || info.NumberOfLinks > 1 {
		return ""
	}
	return fmt.Sprintf("%d.%d@%d", info.FileIndexHigh, info.FileIndexLow, info.VolumeSerialNumber)
}

// space returns the free and the total bytes of the volume that holds dir.
func space(dir string) (free, total int64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, 0, err
	}
	var available, all uint64
	err = windows.GetDiskFreeSpaceEx(name, &available, &all, nil)
	return int64(available), int64(all), err
}
