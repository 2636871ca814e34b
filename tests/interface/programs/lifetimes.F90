! A device_matrix is a value, and no way of using one leaves memory behind.
#define CHECK(condition) call require(condition, __LINE__)

module uses
  use fmatmul
  use testing
  implicit none

  type :: model
    integer :: tag = 0
    type(device_matrix) :: weights, never_set
  end type

  type(device_matrix) :: kept
contains
  function holding(number) result(matrix)
    integer, intent(in) :: number
    type(device_matrix) :: matrix
    matrix = to_device(reshape([real(number, 8)], [1, 1]))
  end function

  integer function number_in(matrix)
    type(device_matrix), intent(in) :: matrix
    real(8) :: host(1, 1)
    call to_host(matrix, host)
    number_in = nint(host(1, 1))
  end function

  subroutine add_one(matrix)
    type(device_matrix), intent(inout) :: matrix
    call matmul_update(matrix, holding(1), holding(1), beta=1)
  end subroutine

  subroutine overwrite(matrix)
    type(device_matrix), intent(out) :: matrix
    matrix = holding(9)
  end subroutine

  subroutine expressions()
    type(device_matrix) :: a, c
    a = holding(2)
    c = matmul(matmul(a, a), transpose(matmul(a, holding(3))))
    c = matmul(c, conjg(c))
    CHECK(number_in(c) == 576 .and. number_in(matmul(holding(2), holding(3))) == 6)
    CHECK(size(shape(matmul(a, a))) == 2)
    CHECK(is_on_gpu(transpose(a)) .eqv. is_on_gpu(a))
  end subroutine

  subroutine copies()
    type(device_matrix) :: a, b
    a = holding(2); b = a; a = a
    call add_one(a); CHECK(number_in(a) == 3 .and. number_in(b) == 2)
    a = transpose(b)
    call add_one(b); CHECK(number_in(a) == 2 .and. number_in(b) == 3)
    a = b
    call release(b); call release(b); CHECK(number_in(a) == 3)
    kept = a
  end subroutine

  subroutine scopes()
    type(device_matrix) :: a
    a = holding(1)
    call overwrite(a)
    block
      type(device_matrix) :: inner
      inner = matmul(a, a)
      a = inner
    end block
    CHECK(number_in(a) == 81)
  end subroutine

  subroutine arrays()
    type(device_matrix) :: list(3), other(3)
    integer :: i
    do i = 1, 3
      list(i) = holding(i)
    end do
    other = list
    call add_one(list(1)); CHECK(number_in(list(1)) == 2 .and. number_in(other(1)) == 1)
    other(2:3) = other(1:2); CHECK(number_in(other(2)) == 1 .and. number_in(other(3)) == 2)
    list = other(3)
    call release(other); CHECK(number_in(list(3)) == 2)
  end subroutine

  subroutine allocatables()
    type(device_matrix), allocatable :: a, b, list(:)
    allocate (a, list(2))
    a = holding(4); list(2) = a
    call move_alloc(a, b)
    call add_one(b); CHECK(number_in(b) == 5 .and. number_in(list(2)) == 4)
    allocate (a, source=b); CHECK(number_in(a) == 5)
    call add_one(a); CHECK(number_in(a) == 6 .and. number_in(b) == 5)
    deallocate (a); CHECK(number_in(b) == 5)
  end subroutine

  subroutine components()
    type(model) :: first, second
    type(model), allocatable :: models(:)
    first%weights = holding(7)
    second = first
    call add_one(first%weights); CHECK(number_in(first%weights) == 8 .and. number_in(second%weights) == 7)
    allocate (models(2))
    models(2) = second; second = first
    call release(first%weights); CHECK(number_in(models(2)%weights) == 7 .and. number_in(second%weights) == 8)
  end subroutine

  subroutine failures()
    type(device_matrix) :: a, c
    integer :: stat
    a = to_device([1d0, 2d0])
    call matmul_update(c, holding(1), a, stat=stat); CHECK(stat == fmatmul_bad_shape)
    c = to_device([(1., 2.)], fmatmul_half, stat); CHECK(stat == fmatmul_bad_type)
  end subroutine

  subroutine repeat(name, scenario)
    character(*), intent(in) :: name
    interface
      subroutine scenario()
      end subroutine
      integer(c_size_t) function heap_bytes() bind(c)
        import
      end function
    end interface
    ! The smallest leak is 32 bytes a round.
    integer, parameter :: rounds = 500, slack = 16*rounds
    integer(c_size_t) :: before, growth
    integer :: round
    before = 0
    do round = -50, rounds
      if (round == 1) before = heap_bytes()
      call scenario()
    end do
    growth = heap_bytes() - before
    if (growth > slack) print '(2a, i0, a)', name, ' leaks ', growth/rounds, ' bytes a round'
  end subroutine
end module

program lifetimes
  use uses
  implicit none
  call repeat('expressions', expressions)
  call repeat('copies', copies)
  call repeat('scopes', scopes)
  call repeat('arrays', arrays)
  call repeat('allocatables', allocatables)
  call repeat('components', components)
  call repeat('failures', failures)
  CHECK(number_in(kept) == 3)
  call pass()
end program
