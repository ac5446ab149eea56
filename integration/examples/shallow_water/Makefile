# FC=enzyme-fc make
FFLAGS ?= -O2

shallow_water: grid.o dynamics.o observations.o adjoint.o main.o
	$(FC) $(FFLAGS) $^ -o $@

%.o: %.f90
	$(FC) $(FFLAGS) -c $<

dynamics.o: grid.o
observations.o: dynamics.o
adjoint.o: observations.o
main.o: adjoint.o
