! With no argument, checks each error through stat=. An argument names one to meet without it.
#define CHECK(condition) call require(condition, __LINE__)

program errors
  use fmatmul
  use testing
  implicit none
  real(8) :: a(2, 3, 4), b(3, 2, 4), c(2, 2, 4)
  real(4) :: single(2, 2, 4)
  real(8), allocatable :: large(:, :)
  type(device_matrix) :: da, db, dc, unset, pile(64)
  character(100) :: scenario, message
  integer :: stat, i
  integer(8) :: wide_stat

  a = 1; b = 2; c = 5; single = 5
  da = to_device(a); db = to_device(b); dc = to_device(c)
  call get_command_argument(1, scenario)
  select case (scenario)
  case ('shapes'); print *, matmul(a, a)
  case ('counts'); print *, matmul(a, b(:, :, :3))
  case ('types'); dc = matmul(dc, to_device(single))
  case ('released'); call release(da); dc = matmul(da, db)
  case ('full'); call fill()
  case default; call through_stat()
  end select
  call pass()
contains
  subroutine expect(code, text)
    integer, intent(in) :: code
    character(*), intent(in) :: text
    if (stat /= code .or. message /= text) print '(i0, 1x, 3a)', stat, trim(message), ' instead of ', text
    stat = -1
  end subroutine

  subroutine through_stat()
    call matmul_update(c, a, a, stat=stat, errmsg=message)
    call expect(fmatmul_bad_shape, 'cannot multiply 2x3 by 2x3')
    call matmul_update(c, b, a, stat=stat, errmsg=message)
    call expect(fmatmul_bad_shape, 'the result is 2x2, not 3x3')
    call matmul_update(c, a, b(:, :, :1), stat=stat, errmsg=message)
    call expect(fmatmul_bad_count, 'one batch has 4 matrices and another 1')
    call matmul_update(c, a, b, op_b='X', stat=stat, errmsg=message)
    call expect(fmatmul_bad_argument, "an op is 'X', not 'N', 'T' or 'C'")
    call matmul_update(c, a, b, (0, 1), stat=stat, errmsg=message)
    call expect(fmatmul_bad_type, 'a factor of a real product has an imaginary part')
    call matmul_update(c, a, b, 'T', stat=stat, errmsg=message)
    call expect(fmatmul_bad_type, 'alpha and beta must be numbers of kind 4 or 8')
    CHECK(all(c == 5))

    call matmul_update(dc, da, da, stat=stat, errmsg=message)
    call expect(fmatmul_bad_shape, 'cannot multiply 2x3 by 2x3')
    call matmul_update(dc, da, to_device(b(:, :, :3)), stat=stat, errmsg=message)
    call expect(fmatmul_bad_count, 'one batch has 4 matrices and another 3')
    call matmul_update(dc, to_device(a(:, :, 1)), to_device(b(:, :, 1)), stat=stat, errmsg=message)
    call expect(fmatmul_bad_shape, 'the result has rank 3, not 2')
    call matmul_update(dc, da, to_device(b(:, 1, 1)), stat=stat, errmsg=message)
    call expect(fmatmul_bad_shape, 'cannot multiply rank 3 by rank 1')
    call matmul_update(dc, da, unset, stat=stat, errmsg=message)
    call expect(fmatmul_no_matrix, 'a device_matrix was released, or never set')
    call matmul_update(unset, da, db, beta=1, stat=stat, errmsg=message)
    call expect(fmatmul_no_matrix, 'a device_matrix was released, or never set')
    call to_host(dc, single, stat, message)
    call expect(fmatmul_bad_type, 'one matrix is real(8) and another real(4)')
    call to_host(da, c, stat, message)
    call expect(fmatmul_bad_shape, 'the result is 2x2, not 2x3')
    unset = to_device(a, 9, stat, message)
    call expect(fmatmul_bad_type, '9 names no type')
    call release(da)
    call to_host(da, a, wide_stat)
    CHECK(wide_stat == fmatmul_no_matrix .and. all(a == 1) .and. all(c == 5) .and. all(single == 5))

    c = 0; message = 'kept'
    call to_host(dc, c, stat, message)
    call expect(0, 'kept')
    CHECK(all(c == 5))
  end subroutine

  ! The device has less than 512 MiB.
  subroutine fill()
    allocate (large(1024, 1024), source=3d0)
    do i = 1, size(pile)
      pile(i) = to_device(large, stat=stat, errmsg=message)
      if (stat /= 0) exit
    end do
    call expect(fmatmul_device_full, 'not enough memory on the GPU')
    call matmul_update(unset, to_device(large(:, :1)), to_device(large(:1, :)), stat=stat, errmsg=message)
    call expect(fmatmul_device_full, 'not enough memory on the GPU')
    large = 0
    call to_host(pile(1), large)
    CHECK(all(large == 3) .and. is_on_gpu(pile(1)))
    call release(pile)
    pile(1) = to_device(large)
    CHECK(is_on_gpu(pile(1)))
  end subroutine
end program
