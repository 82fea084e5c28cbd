package disk

import (
	"io/fs"
	"os"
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
	return Info{Regular: regular, Dir: stat.IsDir(), Size: stat.Size(), Modified: modified, changed: modified}, nil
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
