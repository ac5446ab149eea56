C     Fixed form, implicit types, labels and a hook of the user's own.
      SUBROUTINE POLY(N, X, Y)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION X(*)
      DATA HALF /0.5D0/
      SQUARE(T) = T * T
      Y = 0
      DO 10 I = 1, N
         IF (X(I)) 10, 10, 5
    5    Y = Y + HALF * SQUARE(X(I))
     &         * DSIGN(X(1), -1D0)
   10 CONTINUE
      END

      PROGRAM LEGACY
      DOUBLE PRECISION X(3), DX(3), Y, DY
      EXTERNAL POLY
      DATA X /2D0, -1D0, 3D0/, DX /3*0D0/, DY /1D0/
      CALL MY__ENZYME_AUTODIFF(POLY, 3, X, DX, Y, DY)
      IF (DX(1) .NE. -10.5D0) STOP 1
      IF (DX(2) .NE. 0 .OR. DX(3) .NE. -6) STOP 2
      END
