package undo

import "golang.org/x/sys/windows"

const errOtherVolume = windows.ERROR_NOT_SAME_DEVICE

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
