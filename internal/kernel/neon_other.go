//go:build !arm64

package kernel

func addColumns(*Product) int { return 0 }
