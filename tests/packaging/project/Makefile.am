noinst_LTLIBRARIES = libcounter.la
libcounter_la_SOURCES = counter.f90

lib_LTLIBRARIES = libalgebra.la
libalgebra_la_SOURCES = src/algebra.f90
libalgebra_la_LIBADD = libcounter.la

bin_PROGRAMS = main
main_SOURCES = app/main.f90
main_LDADD = libalgebra.la
app/main.$(OBJEXT): src/algebra.lo
