package process

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// MaxLine is the size in bytes of the longest line that [Process.ReadLine] returns.
const MaxLine = 32 << 20

// ErrLineTooLong reports a line of more than [MaxLine] bytes. The line is skipped, and reading may go on.
var ErrLineTooLong = errors.New("the agent wrote a message of more than 32 MB")

// ReadLine returns the next line of stdout, without its ending. It is valid until the next call.
// At the end of the output the error is [io.EOF], and an unfinished line is dropped.
func (p *Process) ReadLine() ([]byte, error) {
	var long []byte
	for size := 0; ; {
		piece, err := p.lines.ReadSlice('\n')
		size += len(piece)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			if size > MaxLine {
				long = nil
			} else {
				long = append(long, piece...)
			}
			continue
		case errors.Is(err, os.ErrClosed):
			return nil, io.EOF
		case err != nil:
			return nil, err
		case size > MaxLine:
			p.overflowed.Store(true)
			return nil, ErrLineTooLong
		case long != nil:
			piece = append(long, piece...)
		}
		return bytes.TrimRight(piece, "\r\n"), nil
	}
}

// Write writes data to stdin in one piece. A child that has stopped reading is stopped, which fails the write.
func (p *Process) Write(data []byte) (int, error) {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	stuck := time.AfterFunc(p.writeTimeout, p.Stop)
	n, err := p.stdin.Write(data)
	if !stuck.Stop() {
		return n, fmt.Errorf("the agent read nothing for %v, and was stopped", p.writeTimeout)
	}
	return n, err
}

// Send writes message to stdin as one line of JSON.
func (p *Process) Send(message any) error {
	encoder := json.NewEncoder(p)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(message)
}
