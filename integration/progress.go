package integration

import "sync"

// meter makes the stages report the epochs of all their runs as one count.
func (t *trainer) meter(stages []stage, folds int) {
	if t.Progress == nil {
		return
	}
	var mutex sync.Mutex
	done, total := 0, 0
	for i := range stages {
		s := &stages[i]
		if folds == 1 {
			total += s.work * (s.schedule.Epochs + lastEpochs(s.schedule.Epochs))
		} else {
			total += s.work * s.schedule.Epochs * (folds + 1)
		}
		s.schedule.Progress = func(int) {
			mutex.Lock()
			defer mutex.Unlock()
			done += s.work
			t.Progress(done, total)
		}
	}
}
