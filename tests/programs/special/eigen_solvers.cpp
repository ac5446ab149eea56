// Eigen's direct solvers, at the identity and with zeros on the right.
// flags: -I/usr/include/eigen3 -march=native
// levels: -O1
// shadows: auto
#include "eigen.h"

AT_SPECIAL_MATRICES(llt, MatrixXd, weighed(a.llt().solve(b).eval()))
AT_SPECIAL_MATRICES(ldlt, MatrixXd, weighed(a.ldlt().solve(b).eval()))
AT_SPECIAL_MATRICES(lu, MatrixXd, weighed(a.partialPivLu().solve(b).eval()) + a.determinant() + weighed(a.inverse().eval()))
AT_SPECIAL_MATRICES(full_lu, Matrix3d, weighed(a.fullPivLu().solve(b).eval()))
AT_SPECIAL_MATRICES(qr, MatrixXd, weighed(a.householderQr().solve(b).eval()))
AT_SPECIAL_MATRICES(pivoted_qr, Matrix3d, weighed(a.colPivHouseholderQr().solve(b).eval()))
