// Package sme keeps GoMLX off its SME kernels where they would be wrong. They assume
// vectors of 512 bits, as Apple's M4 has, and Arm allows 128 to 2,048.
//
// GoMLX reads its switch from the environment as it is initialised. This package comes
// first because its path sorts first, and it imports nothing that GoMLX's does not.
package sme
