package memory

import "testing"

func TestDivide(t *testing.T) {
	for settings, want := range map[Settings]Budget{
		{Total: 2000, Embedded: true}:                  {Total: 2000, Warehouse: 1200, Vector: 100, Margin: 200, Heap: 600, Requests: 300, Cache: 150},
		{Total: 2000, Embedded: true, Warehouse: 200}:  {Total: 2000, Warehouse: 200, Vector: 66, Margin: 200, Heap: 1600, Requests: 800, Cache: 400},
		{Total: 2000, Embedded: true, Warehouse: 5000}: {Total: 2000, Warehouse: 5000, Vector: 250, Margin: 200, Heap: 400, Requests: 200, Cache: 100},
		{Total: 2000}: {Total: 2000, Margin: 200, Heap: 1800, Requests: 900, Cache: 450},
	} {
		if got := Divide(settings); got != want {
			t.Errorf("%+v gave %+v, want %+v", settings, got, want)
		}
	}
	if b := Divide(Settings{Embedded: true}); b.Total <= 0 || b.Heap+b.Warehouse+b.Margin != b.Total {
		t.Errorf("the default is %+v", b)
	}
}
