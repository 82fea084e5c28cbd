package mask

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// No mount can take one name out of a folder and leave the folder writable. So the kernel is asked to hand each
// getdents64 call, by which every program lists a folder, to the wrapper: see seccomp_unotify(2).

// A request is struct seccomp_notif.
type request struct {
	id        uint64
	thread    uint32
	_         uint32
	_, _      uint32
	_         uint64
	arguments [6]uint64
}

// A response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// interceptListings has the listings of this thread, and of all that it starts, wait for an answer on the descriptor returned.
func interceptListings() (int, error) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // The call's number comes first.
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_GETDENTS64, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without the second flag, which needs Linux 5.19, a signal could lose the entries that were read for the call.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	descriptor, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, fmt.Errorf("filtering the listings of folders: %w", errno)
	}
	return int(descriptor), nil
}

func takeRequest(listener int) (r request, ok bool) {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&r)))
	return r, errno == 0
}

// respond fails only when the caller has been killed.
func respond(listener int, r response) {
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
}
