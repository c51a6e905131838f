package host

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTranslationTable(t *testing.T) {
	const mthca = " ib_mthca/num_mtt=1048576 ib_mthca/fmr_reserved_mtts=262144 ib_mthca/log_mtts_per_seg=3"
	for settings, want := range map[string]TranslationTable{
		"mlx4_core/log_num_mtt=20 mlx4_core/log_mtts_per_seg=3" + mthca: {"mlx4_core", "log_num_mtt", 32 << 30, false},
		"mlx4_core/log_num_mtt=0 mlx4_core/log_mtts_per_seg=0":          {"mlx4_core", "log_num_mtt", 2 << 30, true},
		mthca:                          {"ib_mthca", "num_mtt", 24 << 30, false},
		"mlx4_core/log_mtts_per_seg=3": {},
	} {
		modules := fstest.MapFS{}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(strings.Replace(setting, "/", "/parameters/", 1), "=")
			modules[name] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
		if got, ok := findTranslationTable(modules, 4096); got != want || ok != (want.Bytes > 0) {
			t.Errorf("%s: got %+v, %v", settings, got, ok)
		}
	}
}
