package undo

import (
	"fmt"

	"chaperone/server/internal/vault/disk"
)

// identify returns the ID of a [state], or nothing for a file that could not be told from another later.
func identify(path string) string {
	info, err := disk.Lstat(path)
	if err != nil || !info.Lasting || info.Shared {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.ID.Inode, info.ID.Born)
}
