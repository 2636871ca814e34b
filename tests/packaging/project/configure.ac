AC_INIT([example], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_FC
LT_INIT([disable-static])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
