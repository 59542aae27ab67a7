package kernel

import "golang.org/x/sys/cpu"

func best() instructionSet {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return portable
	case cpu.X86.HasAVX512F && cpu.X86.HasBMI2:
		return avx512
	default:
		return avx2
	}
}
