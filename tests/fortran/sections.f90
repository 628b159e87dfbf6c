! Array sections in mpi_f08. Random ones are checked against the compiler's own copies of them.
program sections
  use mpi_f08
  implicit none
  integer, parameter :: side = 6
  integer, asynchronous :: a(side, side, side), b(side, side, side)
  integer :: before(side, side, side), lo(3), hi(3), by(3), me, n, left, right, round, i
  integer(8) :: state = 1
  character(20) :: seed
  type(MPI_Datatype) :: alternate

  call get_environment_variable('SEED', seed)
  if (seed /= '') read (seed, *) state
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, n)
  left = modulo(me - 1, n)
  right = modulo(me + 1, n)
  call MPI_Type_vector(2, 1, 2, MPI_INTEGER, alternate)
  call MPI_Type_commit(alternate)
  before = reshape([(i, i = 1, size(a))], shape(a))
  do round = 1, 600
    call choose_section()
    a = before + 1000 * me
    b = -before
    call exchange(a(lo(1):hi(1):by(1), lo(2):hi(2):by(2), lo(3):hi(3):by(3)), &
                  b(lo(1):hi(1):by(1), lo(2):hi(2):by(2), lo(3):hi(3):by(3)))
    b(lo(1):hi(1):by(1), lo(2):hi(2):by(2), lo(3):hi(3):by(3)) = &
        -before(lo(1):hi(1):by(1), lo(2):hi(2):by(2), lo(3):hi(3):by(3))
    call check(all(b == -before) .and. all(a == before + 1000 * me), 'nothing else changes')
  end do
  call components()
  call other_arrays()
  call persistent()
  call refusals()
  call MPI_Type_free(alternate)
  call finish()

contains

  ! From 0 to LIMIT - 1, and the same on every rank.
  integer function draw(limit)
    integer, intent(in) :: limit
    state = modulo(state * 48271, 2147483647_8)
    draw = int(modulo(state, int(limit, 8)))
  end function

  subroutine choose_section()
    integer, parameter :: strides(6) = [1, 1, 1, 2, 3, -2]
    do i = 1, 3
      by(i) = strides(1 + draw(6))
      lo(i) = 1 + draw(2) * draw(4)
      hi(i) = side - draw(2) * draw(4)
      if (by(i) < 0) then
        lo(i) = side + 1 - lo(i)
        hi(i) = side + 1 - hi(i)
      end if
    end do
  end subroutine

  subroutine exchange(from, to)
    integer, asynchronous :: from(:, :, :), to(:, :, :)
    integer :: sent(size(from)), wanted(size(to)), count, got, j
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    type(MPI_Win) :: win
    integer, asynchronous :: exposed(size(from))
    sent = reshape(from, shape(sent)) - 1000 * me
    wanted = reshape(to, shape(wanted))
    count = draw(size(sent) + 1)
    select case (draw(7))
    case (0)
      call MPI_Sendrecv(from, count, MPI_INTEGER, right, 0, to, size(to), MPI_INTEGER, left, 0, MPI_COMM_WORLD, statuses(1))
      call MPI_Get_count(statuses(1), MPI_INTEGER, got)
      call check(got == count, 'the count received')
      wanted(:count) = sent(:count) + 1000 * left
    case (1)
      call MPI_Irecv(to, 4_MPI_COUNT_KIND * count, MPI_BYTE, left, 0, MPI_COMM_WORLD, requests(1))
      call MPI_Issend(from, 4 * count, MPI_BYTE, right, 0, MPI_COMM_WORLD, requests(2))
      call MPI_Waitall(2, requests, statuses)
      wanted(:count) = sent(:count) + 1000 * left
    case (2) ! a datatype with gaps of its own, which may span those of the section
      call MPI_Irecv(to, count / 3, alternate, left, 0, MPI_COMM_WORLD, requests(1))
      call MPI_Isend(from, count / 3, alternate, right, 0, MPI_COMM_WORLD, requests(2))
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      do j = 1, count / 3 * 3
        if (modulo(j, 3) /= 2) wanted(j) = sent(j) + 1000 * left
      end do
    case (3)
      call MPI_Allreduce(from, to, count, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD)
      wanted(:count) = sent(:count) + 1000 * (n - 1)
    case (4)
      call MPI_Iallreduce(MPI_IN_PLACE, to, count, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
      wanted(:count) = wanted(:count) * n
    case (5)
      count = count / n
      call MPI_Iallgather(from, count, MPI_INTEGER, to, count, MPI_INTEGER, MPI_COMM_WORLD, requests(1))
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
      wanted(:count * n) = [(sent(:count) + 1000 * j, j = 0, n - 1)]
    case (6)
      exposed = 1
      call MPI_Win_create(exposed, 4_MPI_ADDRESS_KIND * size(exposed), 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
      call MPI_Win_fence(0, win)
      call MPI_Accumulate(from, count, MPI_INTEGER, right, 0_MPI_ADDRESS_KIND, count, MPI_INTEGER, MPI_SUM, win)
      call MPI_Win_fence(0, win)
      call MPI_Get(to, count, MPI_INTEGER, right, 0_MPI_ADDRESS_KIND, count, MPI_INTEGER, win)
      call MPI_Win_fence(0, win)
      call MPI_Win_free(win)
      wanted(:count) = sent(:count) + 1000 * me + 1
    end select
    call check(all(reshape(to, shape(wanted)) == wanted), 'the contents of a section')
  end subroutine

  ! The compiler would copy these for a procedure without BIND(C), and lose what arrives later.
  subroutine components()
    type particle
      integer :: id
      real :: place(2)
      complex :: spin
    end type
    type(particle), asynchronous :: particles(3)
    character(5), asynchronous :: words(2)
    type(MPI_Request) :: requests(2)
    particles = particle(7, 0, 0)
    words = 'abcde'
    call MPI_Irecv(particles%spin, 3, MPI_COMPLEX, 0, 0, MPI_COMM_SELF, requests(1))
    call MPI_Irecv(words(:)(2:3), 4, MPI_CHARACTER, 0, 1, MPI_COMM_SELF, requests(2))
    call MPI_Send([(1., 2.), (3., 4.), (5., 6.)], 3, MPI_COMPLEX, 0, 0, MPI_COMM_SELF)
    call MPI_Send('WXYZ', 4, MPI_CHARACTER, 0, 1, MPI_COMM_SELF)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(particles%spin == [(1, 2), (3, 4), (5, 6)]) .and. all(particles%id == 7), 'components')
    call check(all(words == ['aWXde', 'aYZde']), 'substrings')
    call MPI_Sendrecv(particles%id, 3, MPI_INTEGER, 0, 0, a(1, 1, :), 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call check(all(a(1, 1, :3) == 7), 'components in a blocking call')
  end subroutine

  ! Each of these gets its descriptor from another part of the compiler.
  subroutine other_arrays()
    type pair
      integer :: first, second
    end type
    type(pair), target :: pairs(4)
    integer, allocatable :: assigned(:), returned(:, :)
    integer, pointer :: pointed(:)
    integer, target :: wanted(4) = [1, 2, 3, 4]
    pairs = [(pair(0, i), i = 1, 4)]
    assigned = wanted
    returned = reshape(assigned, [2, size(assigned) / 2])
    call send_counting(assigned)
    call send_counting(returned)
    call send_counting(pack(assigned, assigned > 0))
    call send_counting(transpose(reshape([1, 3, 2, 4] * assigned(1), [2, 2])))
    call send_counting(assigned + 0)
    call send_assumed_size(wanted)
    pointed => pairs%second
    call MPI_Sendrecv(pointed, 4, MPI_INTEGER, 0, 0, assigned, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call check(all(assigned == wanted), 'a pointer to components')
  end subroutine

  subroutine send_assumed_size(x)
    integer :: x(2, *)
    call send_counting(x)
  end subroutine

  subroutine send_counting(x)
    type(*), asynchronous :: x(..)
    type(MPI_Request) :: request
    integer :: got(8)
    call MPI_Sendrecv(x, 4, MPI_INTEGER, 0, 0, got, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Isend(x, 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
    call MPI_Recv(got(5), 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(got == [1, 2, 3, 4, 1, 2, 3, 4]), 'an array of another sort')
  end subroutine

  subroutine persistent()
    type(MPI_Request) :: request
    logical :: done
    call MPI_Allreduce_init(a(1, :, 1), b(2, :, 2), side, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request)
    do round = 1, 3
      a = round
      call MPI_Start(request)
      done = .false.
      do while (.not. done)
        call MPI_Request_get_status(request, done, MPI_STATUS_IGNORE)
      end do
      call check(all(b(2, :, 2) == n * round), 'each start takes the section afresh')
      b = 0
      call MPI_Wait(request, MPI_STATUS_IGNORE)
    end do
    call MPI_Request_free(request)
    call check(all(b == 0), 'results are copied back once')
  end subroutine

  subroutine expect(code, class, what)
    integer, intent(in) :: code, class
    character(*), intent(in) :: what
    integer :: found
    call MPI_Error_class(code, found)
    call check(found == class, what)
  end subroutine

  subroutine refusals()
    type(MPI_Request) :: request
    type(MPI_Win) :: win
    integer :: code
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Send(a(::2, 1, 1), 4, MPI_INTEGER, me, 0, MPI_COMM_WORLD, code)
    call expect(code, MPI_ERR_BUFFER, 'a count beyond the section')
    call MPI_Send(a(::2, 1, 1), 1, MPI_DATATYPE_NULL, me, 0, MPI_COMM_WORLD, code)
    call expect(code, MPI_ERR_TYPE, 'a null datatype')
    call MPI_Win_create(a(::2, 1, 1), 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, code)
    call expect(code, MPI_ERR_BUFFER, 'a window with gaps')
    call MPI_Irecv(b(::2, 1, 1), 1, alternate, me, 0, MPI_COMM_WORLD, request)
    call MPI_Send(a, 3, MPI_INTEGER, me, 0, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    call expect(code, MPI_ERR_TRUNCATE, 'an error in a copied section')
  end subroutine
end program
