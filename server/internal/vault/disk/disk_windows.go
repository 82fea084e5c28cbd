package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Lstat describes the file at path.
func Lstat(path string) (Info, error) {
	stat, err := os.Lstat(path)
	if err != nil {
		return Info{}, err
	}
	// Placeholders of cloud files are irregular, and read like any other file.
	regular := stat.Mode().Type()&^fs.ModeIrregular == 0
	modified := stat.ModTime().UnixNano()
	info := Info{Regular: regular, Dir: stat.IsDir(), Size: stat.Size(), Modified: modified, changed: modified}
	// A file that refuses even a handle without rights, as the system's own do, has no identity.
	if known, err := byHandle(path); err == nil {
		info.ID = ID{Inode: uint64(known.FileIndexHigh)<<32 | uint64(known.FileIndexLow), Born: known.CreationTime.Nanoseconds()}
		info.Shared, info.Lasting = regular && known.NumberOfLinks > 1, true
	}
	return info, nil
}

func byHandle(path string) (known windows.ByHandleFileInformation, err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return known, err
	}
	handle, err := windows.CreateFile(name, 0, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, nil,
		windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return known, err
	}
	err = windows.GetFileInformationByHandle(handle, &known)
	return known, errors.Join(err, windows.CloseHandle(handle))
}

func open(path string) (*os.File, Info, error) {
	info, err := Lstat(path)
	if err != nil {
		return nil, info, err
	}
	if !info.Regular {
		return nil, info, ErrNotRegular
	}
	file, err := os.Open(path)
	return file, info, err
}
