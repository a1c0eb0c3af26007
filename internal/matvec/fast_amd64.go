package matvec

import "golang.org/x/sys/cpu"

const rowsAtOnce, lanes = 4, 8

// multiplyFast does the first rows, and returns how many. gonum's kernel has only SSE,
// and reads the vector again for each row.
func multiplyFast(out, matrix, vector []float32) (rows int) {
	width := len(vector)
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || width < lanes {
		return 0
	}
	whole := width / lanes * lanes
	for ; rows+rowsAtOnce <= len(out); rows += rowsAtOnce {
		dotFour(&out[rows], &matrix[rows*width], width, &vector[0], whole)
		for column := whole; column < width; column++ {
			for row := rows; row < rows+rowsAtOnce; row++ {
				out[row] += matrix[row*width+column] * vector[column]
			}
		}
	}
	return rows
}

// dotFour multiplies the first count columns, a multiple of lanes, of four rows that are stride values apart.
//
//go:noescape
func dotFour(out, rows *float32, stride int, vector *float32, count int)
