//go:build linux && cgo

package gni

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"fibench/provider/gni/internal/ugni"
)

const cureCredentials = "start every rank in one srun or aprun, or set CRAY_COOKIES to the cookie of a protection domain"

// findCredentials reads what Cray's PMI or, failing that, Slurm's Cray plugin has exported. It
// also returns the name of the variable that held the cookie.
func findCredentials(getenv func(string) string) (ugni.Credentials, string, error) {
	var err error
	first := func(name string, bits int, otherwise uint64) uint64 {
		fields := strings.FieldsFunc(getenv(name), func(r rune) bool { return strings.ContainsRune(":, \t\r\n", r) })
		if len(fields) == 0 {
			return otherwise
		}
		digits, base := strings.ToLower(fields[0]), 10
		if hex, ok := strings.CutPrefix(digits, "0x"); ok {
			digits, base = hex, 16
		}
		value, failure := strconv.ParseUint(digits, base, bits)
		if failure != nil && err == nil {
			// The value stays out of the message, since a cookie admits its holder to the job.
			err = fmt.Errorf("%s does not start with a decimal or 0x number of at most %d bits", name, bits)
		}
		return value
	}

	source, ptag := "PMI_GNI_COOKIE", uint64(ugni.FindPtag)
	cookie := first(source, 32, 0)
	if cookie != 0 {
		ptag = first("PMI_GNI_PTAG", 8, ptag)
	} else {
		source = "CRAY_COOKIES"
		cookie = first(source, 32, 0)
	}
	device := first("PMI_GNI_DEV_ID", 32, 0)
	if err == nil && cookie == 0 {
		err = errors.New("neither PMI_GNI_COOKIE nor CRAY_COOKIES holds a cookie")
	}
	return ugni.Credentials{Device: uint32(device), Cookie: uint32(cookie), Ptag: uint8(ptag)}, source, err
}

// fingerprint tells protection domains apart in too few bits to give the cookie away.
func fingerprint(credentials ugni.Credentials) uint16 {
	sum := sha256.Sum256(binary.LittleEndian.AppendUint32(nil, credentials.Cookie))
	return binary.LittleEndian.Uint16(sum[:])
}

// localRanks returns the most ranks that Slurm has put on a node, from a list such as
// "32(x2),16". Without one it allows for the two ranks of a benchmark.
func localRanks(getenv func(string) string) int {
	most := 2
	for entry := range strings.SplitSeq(getenv("SLURM_STEP_TASKS_PER_NODE"), ",") {
		count, _, _ := strings.Cut(entry, "(")
		if ranks, err := strconv.Atoi(count); err == nil {
			most = max(most, ranks)
		}
	}
	return most
}
