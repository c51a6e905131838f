package main

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

func TestRegLimitReadsACopyOfSysfs(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"node/module/mlx4_core/parameters/log_num_mtt":      {Data: []byte("10\n")},
		"node/module/mlx4_core/parameters/log_mtts_per_seg": {Data: []byte("0\n")},
		"junk/module/mlx4_core/parameters/log_num_mtt":      {Data: []byte("many\n")},
		"bare/module/loop/refcnt":                           {},
	})
	if err != nil {
		t.Fatal(err)
	}
	table := strconv.Itoa(1024 * os.Getpagesize())
	for _, c := range []struct {
		flags  string
		status int
		says   string
	}{
		{"--limit --sysfs node", 0, table},
		{"--limit --sysfs node/module -p shm", 0, "options mlx4_core log_num_mtt="},
		{"--limit --sysfs node --format csv", 0, ",translation_table,bytes," + table + ","},
		{"--limit --sysfs junk", 0, `log_num_mtt holds "many"`},
		{"--limit --sysfs bare", 0, "neither mlx4_core nor ib_mthca"},
		{"--limit --sysfs node/module/mlx4_core", 2, "part of one module"},
		{"--limit --sysfs node/module/mlx4_core/parameters/", 2, "part of one module"},
		{"--limit --sysfs absent", 2, "not a directory"},
		{"--limit -s 4K", 2, "--sizes has no effect"},
		{"--limit --mtu junk", 2, "--mtu: "},
		{"--limit -p nonesuch", 2, "choose from"},
		{"--sysfs node", 2, "add --limit"},
	} {
		var out strings.Builder
		if status := run(t.Context(), strings.Fields("reg "+c.flags), nil, &out, &out); status != c.status || !strings.Contains(out.String(), c.says) ||
			strings.Contains(out.String(), "simulated") {
			t.Errorf("%s: got status %d, want %d and %q in\n%s", c.flags, status, c.status, c.says, out.String())
		}
	}
}
