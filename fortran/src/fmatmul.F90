! The module fmatmul: batches of matrix products, and matrices that stay on a GPU. See docs/interface.md.
!
! The wrappers compile this file on first use. Without them, compile it with your sources and link libfmatmul.
! It holds only what depends on the compiler: the library checks the arguments and does the work.

#if !defined(__flang__) && !defined(__GFORTRAN__)
#error "the module fmatmul needs gfortran or LLVM flang"
#endif

! A result of explicit shape lets the compiler write straight to the left side of an assignment.
! But flang 19 would put it on the stack.
#if defined(__flang__) && __flang_major__ < 20
#define DECLARE_RESULT(m, n, p) , allocatable :: c(:, :, :); allocate (c(m, n, p))
#else
#define DECLARE_RESULT(m, n, p) :: c(m, n, p)
#endif

#ifdef __flang__
#define JOIN(first, second) first##second
#else
#define JOIN(first, second) first/**/second
#endif
#define EACH_TYPE(name) JOIN(name,_r4), JOIN(name,_r8), JOIN(name,_c4), JOIN(name,_c8)

module fmatmul
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: device_matrix, to_device, to_host, is_on_gpu, release
  public :: matmul, matmul_update, transpose, conjg, shape

  ! The numbers are those of fmatmul.h.
  integer(c_int), parameter :: real4 = 1, real8 = 2, complex4 = 3, complex8 = 4
  integer(c_int), parameter, public :: fmatmul_half = 5, fmatmul_bfloat16 = 6
  integer(c_int), parameter, public :: fmatmul_bad_argument = 1, fmatmul_bad_shape = 2, fmatmul_bad_type = 3, &
                                       fmatmul_bad_count = 4, fmatmul_no_matrix = 5, fmatmul_host_full = 6, &
                                       fmatmul_device_full = 7, fmatmul_device_unavailable = 8

  ! Names a matrix in the library, which notes the handle's address. Only a holder at that address
  ! can release it, so a copy that the compiler makes without telling us never harms the original.
  type :: holder
    integer(c_int64_t) :: handle = 0
  contains
    final :: finalise
  end type

#ifdef __flang__
  integer(c_int), parameter :: compiler = 1

  type :: device_matrix
    private
    type(holder), allocatable :: held
  contains
    procedure, private :: assign
    generic :: assignment(=) => assign
  end type
#define HANDLE held%handle

  public :: assignment(=)
  interface assignment(=)
    module procedure assign_list
  end interface
#else
  integer(c_int), parameter :: compiler = 2

  ! gfortran 12 does not finalise a function's result, but finalises the allocatable components that it frees.
  ! Later releases free those without finalising them, except below a recursive one. So the holder is two links down.
  type :: link
    type(link), allocatable :: next
    type(holder), allocatable :: last
  end type

  ! gfortran's defined assignment goes wrong in arrays and components, so this type has none: see watch_copies.
  type :: device_matrix
    private
    class(link), allocatable :: held
  end type
#define HANDLE held%next%last%handle
#endif

  integer(c_int), parameter :: absent = 0, given = 1, not_a_number = 2

  type, bind(c) :: factor
    complex(c_double) :: value = (0, 0)
    integer(c_int) :: state = absent
  end type

  ! The rest of an update, besides its matrices.
  type, bind(c) :: terms
    type(factor) :: alpha = factor(), beta = factor()
    character(c_char) :: op_a = 'N', op_b = 'N'
  end type

  type, bind(c) :: description
    integer(c_int64_t) :: extents(3)
    integer(c_int) :: rank, is_on_gpu
  end type

  interface matmul
    module procedure EACH_TYPE(product_33)
    module procedure EACH_TYPE(product_23)
    module procedure EACH_TYPE(product_32)
    module procedure device_product
  end interface

  ! c = alpha*op_a(a)*op_b(b) + beta*c. If beta is absent or zero, c is not read.
  interface matmul_update
    module procedure EACH_TYPE(update_22)
    module procedure EACH_TYPE(update_33)
    module procedure EACH_TYPE(update_23)
    module procedure EACH_TYPE(update_32)
    module procedure EACH_TYPE(update_21)
    module procedure EACH_TYPE(update_12)
    module procedure device_update
  end interface

  interface to_device
    module procedure EACH_TYPE(to_device_1)
    module procedure EACH_TYPE(to_device_2)
    module procedure EACH_TYPE(to_device_3)
  end interface

  interface to_host
    module procedure EACH_TYPE(to_host_1)
    module procedure EACH_TYPE(to_host_2)
    module procedure EACH_TYPE(to_host_3)
  end interface

  interface transpose
    module procedure device_transpose
  end interface

  interface conjg
    module procedure device_conjugate
  end interface

  interface shape
    module procedure device_shape
  end interface

  interface is_on_gpu
    module procedure device_is_on_gpu
  end interface

  interface release
    module procedure device_release
  end interface

  ! The library's side is src/door/module/. Without BIND(C) it gets the compiler's own descriptors:
  ! gfortran derives C's from a field that it often leaves unset.
  interface
    pure subroutine fmatmul_module_update(c, a, b, rest, element, compiler, status)
      import :: c_int, terms
      type(*), intent(inout) :: c(..)
      type(*), intent(in) :: a(..), b(..)
      type(terms), intent(in) :: rest
      integer(c_int), intent(in) :: element, compiler
      integer(c_int), intent(out) :: status
    end subroutine

    subroutine fmatmul_module_to_device(handle, a, storage, element, compiler, status)
      import :: c_int, c_int64_t
      integer(c_int64_t), intent(inout), target :: handle
      type(*), intent(in) :: a(..)
      integer(c_int), intent(in), optional :: storage
      integer(c_int), intent(in) :: element, compiler
      integer(c_int), intent(out) :: status
    end subroutine

    subroutine fmatmul_module_to_host(handle, c, element, compiler, status)
      import :: c_int, c_int64_t
      integer(c_int64_t), intent(in) :: handle
      type(*), intent(inout) :: c(..)
      integer(c_int), intent(in) :: element, compiler
      integer(c_int), intent(out) :: status
    end subroutine

    subroutine fmatmul_module_device_update(c, a, b, rest, status)
      import :: c_int, c_int64_t, terms
      integer(c_int64_t), intent(inout), target :: c
      integer(c_int64_t), intent(in) :: a, b
      type(terms), intent(in) :: rest
      integer(c_int), intent(out) :: status
    end subroutine

    ! `change` is N for none, T to transpose, or J to conjugate.
    subroutine fmatmul_module_derive(handle, source, change, status)
      import :: c_int, c_int64_t
      integer(c_int64_t), intent(inout), target :: handle
      integer(c_int64_t), intent(in) :: source
      character, intent(in) :: change
      integer(c_int), intent(out) :: status
    end subroutine

    subroutine fmatmul_module_describe(handle, answer, status)
      import :: c_int, c_int64_t, description
      integer(c_int64_t), intent(in) :: handle
      type(description), intent(out) :: answer
      integer(c_int), intent(out) :: status
    end subroutine

    subroutine fmatmul_module_release(handle)
      import :: c_int64_t
      integer(c_int64_t), intent(inout), target :: handle
    end subroutine

    pure subroutine fmatmul_module_last_error(message)
      character(*), intent(out) :: message
    end subroutine
  end interface

contains

  ! ---- Errors ----

  ! stat has either kind, so that one build of the module serves programs with and without -fdefault-integer-8.
  pure subroutine report(status, name, stat, errmsg)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: name
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(256) :: message

    if (present(stat)) then
      select type (stat)
      type is (integer(c_int32_t)); call store_32(stat, status)
      type is (integer(c_int64_t)); call store_64(stat, status)
      class default; error stop 'fmatmul: stat must be an integer of kind 4 or 8'
      end select
    end if
    if (status == 0) return
    call fmatmul_module_last_error(message)
    if (.not. present(stat)) error stop 'fmatmul: '//name//': '//trim(message)
    if (present(errmsg)) errmsg = message
  end subroutine

  ! flang 19 refuses these assignments in the SELECT TYPE of a pure procedure.
  pure subroutine store_32(stat, status)
    integer(c_int32_t), intent(inout) :: stat
    integer(c_int), intent(in) :: status
    stat = status
  end subroutine

  pure subroutine store_64(stat, status)
    integer(c_int64_t), intent(inout) :: stat
    integer(c_int), intent(in) :: status
    stat = status
  end subroutine

  ! ---- Who holds a device matrix ----

  subroutine finalise(this)
    type(holder), intent(inout) :: this
    call fmatmul_module_release(this%handle)
  end subroutine

  function handle_of(matrix) result(handle)
    type(device_matrix), intent(in) :: matrix
    integer(c_int64_t) :: handle
    handle = 0
    if (allocated(matrix%held)) handle = matrix%HANDLE
  end function

  ! The result shares the source's memory until one of the two is updated.
  subroutine derive(result, source, change, name)
    type(device_matrix), intent(inout) :: result
    integer(c_int64_t), intent(in) :: source
    character, intent(in) :: change
    character(*), intent(in) :: name
    integer(c_int) :: status
    call give_holder(result)
    call fmatmul_module_derive(result%HANDLE, source, change, status)
    call report(status, name)
  end subroutine

  impure elemental subroutine device_release(matrix)
    type(device_matrix), intent(inout) :: matrix
    if (allocated(matrix%held)) deallocate (matrix%held)
  end subroutine

#ifdef __flang__
  subroutine give_holder(matrix)
    type(device_matrix), intent(inout) :: matrix
    if (.not. allocated(matrix%held)) allocate (matrix%held)
  end subroutine

  impure elemental subroutine assign(left, right)
    class(device_matrix), intent(inout) :: left
    type(device_matrix), intent(in) :: right
    if (loc(left) == 0) error stop 'fmatmul: allocate an allocatable device_matrix before assigning to it'
    call derive(left, handle_of(right), 'N', 'assignment')
  end subroutine

  ! The two sides may overlap, so all of the right is copied before any of the left is released.
  subroutine assign_list(left, right)
    type(device_matrix), intent(inout) :: left(:)
    type(device_matrix), intent(in) :: right(:)
    type(device_matrix), allocatable :: copies(:)
    integer :: i
    if (size(left) /= size(right) .or. (size(right) > 0 .and. loc(left) == 0)) &
      error stop 'fmatmul: allocate an array of device_matrix to the right size before assigning to it'
    allocate (copies(size(right)))
    do i = 1, size(right)
      call assign(copies(i), right(i))
    end do
    do i = 1, size(right)
      call device_release(left(i))
      call move_alloc(copies(i)%held, left(i)%held)
    end do
  end subroutine
#else
  subroutine give_holder(matrix)
    type(device_matrix), intent(inout) :: matrix
    if (allocated(matrix%held)) return
    allocate (matrix%held)
    allocate (matrix%held%next)
    allocate (matrix%held%next%last)
    call watch_copies(matrix)
  end subroutine

  ! gfortran copies a polymorphic component with a procedure from its type's table, whether in an assignment,
  ! a constructor or ALLOCATE. With our own table, every copy gets a handle of its own.
  ! The component is two words, an address and the table's; the table's layout is part of libgfortran 5's ABI.
  subroutine watch_copies(matrix)
    type(device_matrix), intent(inout), target :: matrix
    integer, parameter :: table_words = 7, copy_entry = 5
    integer(c_intptr_t), target :: component(2), entries(table_words)
    integer(c_intptr_t), target, save :: table(table_words)
    type(c_funptr) :: copy
    integer :: i

    copy = c_funloc(copy_link)
    call copy_bytes(c_loc(component), c_loc(matrix), c_sizeof(component))
    call copy_bytes(c_loc(entries), transfer(component(2), c_null_ptr), c_sizeof(entries))
    entries(copy_entry) = transfer(copy, entries(copy_entry))
    ! Threads that race here write the same words.
    do i = 1, table_words
      if (table(i) /= entries(i)) table(i) = entries(i)
    end do
    component(2) = transfer(c_loc(table), component(2))
    call copy_bytes(c_loc(matrix), c_loc(component), c_sizeof(component))
  end subroutine

  ! `place` is memory that gfortran has just allocated.
  subroutine copy_link(source, place)
    type(link), intent(in) :: source
    type(c_ptr), value :: place
    type(link), pointer :: copy
    type(link), target, save :: empty
    integer(c_int) :: status

    call copy_bytes(place, c_loc(empty), storage_size(empty, c_size_t)/8)
    call c_f_pointer(place, copy)
    allocate (copy%next)
    allocate (copy%next%last)
    call fmatmul_module_derive(copy%next%last%handle, source%next%last%handle, 'N', status)
    call report(status, 'copy')
  end subroutine

  ! Unlike an assignment through a pointer of another type, this keeps to the optimiser's rules on aliasing.
  subroutine copy_bytes(to, from, bytes)
    type(c_ptr), intent(in) :: to, from
    integer(c_size_t), intent(in) :: bytes
    type(c_ptr) :: same
    interface
      function memcpy(to, from, bytes) bind(c)
        import :: c_ptr, c_size_t
        type(c_ptr), value :: to, from
        integer(c_size_t), value :: bytes
        type(c_ptr) :: memcpy
      end function
    end interface
    same = memcpy(to, from, bytes)
  end subroutine
#endif

  ! ---- Device matrices ----
  ! A procedure that multiplies calls the library itself, since the profile takes the next frame for the user's.

  function device_product(a, b) result(c)
    type(device_matrix), intent(in) :: a, b
    type(device_matrix) :: c
    integer(c_int) :: status
    call give_holder(c)
    call fmatmul_module_device_update(c%HANDLE, handle_of(a), handle_of(b), terms(), status)
    call report(status, 'matmul')
  end function

  subroutine device_update(c, a, b, alpha, beta, op_a, op_b, stat, errmsg)
    type(device_matrix), intent(inout) :: c
    type(device_matrix), intent(in) :: a, b
    class(*), intent(in), optional :: alpha, beta
    character, intent(in), optional :: op_a, op_b
    class(*), intent(inout), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    call give_holder(c)
    call fmatmul_module_device_update(c%HANDLE, handle_of(a), handle_of(b), &
                                      terms_of(alpha, beta, op_a, op_b), status)
    call report(status, 'matmul_update', stat, errmsg)
  end subroutine

  function device_transpose(matrix) result(transposed)
    type(device_matrix), intent(in) :: matrix
    type(device_matrix) :: transposed
    call derive(transposed, handle_of(matrix), 'T', 'transpose')
  end function

  function device_conjugate(z) result(conjugate)
    type(device_matrix), intent(in) :: z
    type(device_matrix) :: conjugate
    call derive(conjugate, handle_of(z), 'J', 'conjg')
  end function

  function device_shape(source) result(extents)
    type(device_matrix), intent(in) :: source
    integer(c_int), allocatable :: extents(:)
    type(description) :: answer
    integer(c_int) :: status
    call fmatmul_module_describe(handle_of(source), answer, status)
    call report(status, 'shape')
    if (any(answer%extents > huge(extents))) error stop 'fmatmul: shape: an extent does not fit in 32 bits'
    allocate (extents(answer%rank))
    extents(:) = int(answer%extents(:answer%rank), c_int)
  end function

  function device_is_on_gpu(matrix) result(is_there)
    type(device_matrix), intent(in) :: matrix
    logical :: is_there
    type(description) :: answer
    integer(c_int) :: status
    call fmatmul_module_describe(handle_of(matrix), answer, status)
    call report(status, 'is_on_gpu')
    is_there = answer%is_on_gpu /= 0
  end function

  ! ---- Factors ----

  pure function terms_of(alpha, beta, op_a, op_b) result(rest)
    class(*), intent(in), optional :: alpha, beta
    character, intent(in), optional :: op_a, op_b
    type(terms) :: rest
    if (present(alpha)) rest%alpha = factor_of(alpha)
    if (present(beta)) rest%beta = factor_of(beta)
    if (present(op_a)) rest%op_a = op_a
    if (present(op_b)) rest%op_b = op_b
  end function

  pure function factor_of(number) result(made)
    class(*), intent(in) :: number
    type(factor) :: made
    made%state = given
    select type (number)
    type is (real(c_double)); made%value = number
    type is (real(c_float)); made%value = real(number, c_double)
    type is (complex(c_double)); made%value = number
    type is (complex(c_float)); made%value = cmplx(number, kind=c_double)
    type is (integer(c_int32_t)); made%value = real(number, c_double)
    type is (integer(c_int64_t)); made%value = real(number, c_double)
    class default; made%state = not_a_number
    end select
  end function

  ! ---- Host arrays ----

#define ELEMENT real(c_float)
#define TYPE_CODE real4
#define SPECIFIC(name) JOIN(name,_r4)
#include "host_arrays.inc"

#define ELEMENT real(c_double)
#define TYPE_CODE real8
#define SPECIFIC(name) JOIN(name,_r8)
#include "host_arrays.inc"

#define ELEMENT complex(c_float)
#define TYPE_CODE complex4
#define SPECIFIC(name) JOIN(name,_c4)
#include "host_arrays.inc"

#define ELEMENT complex(c_double)
#define TYPE_CODE complex8
#define SPECIFIC(name) JOIN(name,_c8)
#include "host_arrays.inc"

end module
