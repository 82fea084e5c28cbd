package mask

import (
	"errors"
	"os"
)

func become([]string, *os.File) error { return errors.ErrUnsupported }
