//go:build !linux

package mask

import (
	"errors"
	"os"
)

func optionsFile([]string) (*os.File, error) { return nil, errors.ErrUnsupported }
