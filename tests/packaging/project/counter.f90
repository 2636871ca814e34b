! Code that uses a module's variable goes into a shared library only if it is position-independent.
module counter
  integer :: calls = 0
contains
  subroutine count_call()
    calls = calls + 1
  end subroutine
end module
