package host

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// A TranslationTable bounds what some Mellanox adapters can register, whatever memlock allows.
type TranslationTable struct {
	// Module is the kernel module, and Parameter its option that enlarges the table.
	Module, Parameter string
	Bytes             int64
	// Assumed is set if the module leaves the size to a default that it does not show.
	Assumed bool
}

// assumedLogEntries is the lower of the two defaults that Open MPI has assumed for mlx4.
const assumedLogEntries = 19

// FindTranslationTable returns the table of the loaded driver, if it has one.
func FindTranslationTable() (TranslationTable, bool) {
	return findTranslationTable(os.DirFS("/sys/module"), int64(os.Getpagesize()))
}

func findTranslationTable(modules fs.FS, page int64) (TranslationTable, bool) {
	parameter := func(module, name string) (int64, bool) {
		text, _ := fs.ReadFile(modules, module+"/parameters/"+name)
		value, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 32)
		return int64(value), err == nil
	}
	if logEntries, ok := parameter("mlx4_core", "log_num_mtt"); ok {
		logPages, _ := parameter("mlx4_core", "log_mtts_per_seg")
		table := TranslationTable{Module: "mlx4_core", Parameter: "log_num_mtt", Assumed: logEntries == 0}
		if table.Assumed {
			logEntries = assumedLogEntries
		}
		table.Bytes = page << (logEntries + logPages)
		return table, true
	}
	if entries, ok := parameter("ib_mthca", "num_mtt"); ok {
		reserved, _ := parameter("ib_mthca", "fmr_reserved_mtts")
		logPages, _ := parameter("ib_mthca", "log_mtts_per_seg")
		return TranslationTable{Module: "ib_mthca", Parameter: "num_mtt", Bytes: (entries - reserved) * page << logPages}, true
	}
	return TranslationTable{}, false
}
