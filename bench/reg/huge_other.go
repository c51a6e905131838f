//go:build !linux

package reg

import "fibench/bench"

func forbidHugePages([]byte) {}

func hugeMemory(*bench.Rank) ([]byte, error) { return nil, bench.Skip("huge pages need Linux") }
