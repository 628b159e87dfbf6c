! The mpi module: the arguments that have to be converted on their way to C.
program module
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
  integer :: ierr, me, n, parent

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, n, ierr)
  call MPI_Comm_get_parent(parent, ierr)
  if (parent /= MPI_COMM_NULL) call report_arguments()
  call strings()
  call many_requests()
  call arrays_of_types()
  call pointers()
  call spawning()
  call finish()

contains

  subroutine strings()
    integer :: info, length, session
    character(8) :: value
    character(MPI_MAX_PSET_NAME_LEN) :: pset
    logical :: flag
    call MPI_Info_create(info, ierr)
    call MPI_Info_set(info, '  key ', ' a value  ', ierr)
    value = 'before'
    length = 0
    call MPI_Info_get_string(info, 'key', length, value, flag, ierr)
    call check(flag .and. length == 7 .and. value == 'before', 'asking for a length')
    length = 3
    call MPI_Info_get_string(info, 'key', length, value, flag, ierr)
    call check(length == 7 .and. value == 'a v', 'a truncated value')
    call MPI_Info_get(info, 'key', 7, value, flag, ierr)
    call check(value == 'a value', 'a whole value')
    call MPI_Info_get(info, 'other', 7, value, flag, ierr)
    call check(.not. flag .and. value == 'a value', 'a missing key')
    call MPI_Info_get(info, 'key', huge(0), value(1:2), flag, ierr)
    call check(value == 'a value', 'a string shorter than it is said to be')
    call MPI_Info_free(info, ierr)

    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierr)
    length = len(pset)
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, pset, ierr)
    call check(pset(1:6) == 'mpi://' .and. length == len_trim(pset), 'the name of a process set')
    call MPI_Session_finalize(session, ierr)
  end subroutine

  subroutine many_requests()
    integer, parameter :: most = 300
    integer :: requests(most), indices(most), statuses(MPI_STATUS_SIZE, most), count, i
    integer, asynchronous :: got(most)
    do i = 1, most
      call MPI_Irecv(got(i), 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, requests(i), ierr)
    end do
    call MPI_Send(most, 1, MPI_INTEGER, 0, most, MPI_COMM_SELF, ierr)
    call MPI_Waitsome(most, requests, count, indices, statuses, ierr)
    call check(count == 1 .and. indices(1) == most .and. statuses(MPI_TAG, 1) == most, 'indices from 1')
    do i = 1, most - 1
      call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierr)
    end do
    call MPI_Waitall(most, requests, MPI_STATUSES_IGNORE, ierr)
    call check(all(requests == MPI_REQUEST_NULL) .and. all(got == [(i, i = 1, most)]), 'many requests')
  end subroutine

  subroutine arrays_of_types()
    integer :: values(n), types(n), integers(3), parts(3), pair, star, i, request, round
    integer :: ones(n), places(n)
    integer(MPI_ADDRESS_KIND) :: addresses(2)
    types = MPI_INTEGER
    ones = 1
    places = [(4 * i, i = 0, n - 1)]
    ! The converted types are gone by the time that the request starts.
    call MPI_Alltoallw_init(MPI_IN_PLACE, 0, 0, 0, values, ones, places, types, MPI_COMM_WORLD, MPI_INFO_NULL, &
        request, ierr)
    do round = 1, 8
      values = me + round
      call MPI_Start(request, ierr)
      call MPI_Wait(request, MPI_STATUS_IGNORE, ierr)
      call check(all(values == [(i + round, i = 0, n - 1)]), 'all to all in place')
    end do
    call MPI_Request_free(request, ierr)

    values = -1
    call MPI_Dist_graph_create(MPI_COMM_WORLD, 1, [me], [1], [0], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., star, ierr)
    call MPI_Neighbor_alltoallw(me, [1], [0_MPI_ADDRESS_KIND], [MPI_INTEGER], values, ones, &
        [(4_MPI_ADDRESS_KIND * i, i = 0, n - 1)], types, star, ierr)
    call check(sum(values) == merge(n * (n - 1) / 2, -n, me == 0), 'unequal degrees')
    call MPI_Comm_free(star, ierr)

    call MPI_Type_create_struct(2, [1, 1], [0_MPI_ADDRESS_KIND, 4_MPI_ADDRESS_KIND], [MPI_REAL, MPI_LOGICAL], pair, ierr)
    parts = -1
    call MPI_Type_get_contents(pair, 3, 2, 3, integers, addresses, parts, ierr)
    call check(all(parts == [MPI_REAL, MPI_LOGICAL, -1]), 'contents')
    call MPI_Type_free(pair, ierr)
  end subroutine

  subroutine pointers()
    type(c_ptr) :: memory
    real(8), pointer :: numbers(:)
    integer(MPI_ADDRESS_KIND) :: address, value
    integer :: win, bytes
    logical :: flag
    call MPI_Alloc_mem(80_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory, ierr)
    call c_f_pointer(memory, numbers, [10])
    call MPI_Sizeof(numbers, bytes, ierr)
    call check(bytes == 8, 'the size of an element')
    call MPI_Free_mem(numbers, ierr)
    call MPI_Win_allocate(24_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, win, ierr)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, ierr)
    call check(flag .and. value == address, 'the base')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, ierr)
    call check(value == 24, 'the size')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, flag, ierr)
    call check(value == MPI_WIN_FLAVOR_ALLOCATE, 'the flavor')
    call MPI_Win_free(win, ierr)
  end subroutine

  subroutine spawning()
    character(12) :: commands(2), arguments(2, 3), heard(2)
    integer :: children, i
    commands = ' ./program'
    arguments(1, :) = [' a b', 'c   ', '    ']
    arguments(2, :) = ['d', ' ', 'x']
    call MPI_Comm_spawn_multiple(merge(2, huge(0), me == 0), commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
        0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, ierr)
    if (me == 0) then
      do i = 1, 2
        call MPI_Recv(heard(i), 12, MPI_CHARACTER, i - 1, 0, children, MPI_STATUS_IGNORE, ierr)
      end do
      call check(heard(1) == '|a b|c' .and. heard(2) == '|d', 'the arguments of spawned programs')
    end if
    call MPI_Comm_disconnect(children, ierr)
  end subroutine

  subroutine report_arguments()
    character(12) :: word, line
    integer :: i
    line = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, word)
      line = trim(line) // '|' // word
    end do
    call MPI_Send(line, 12, MPI_CHARACTER, 0, 0, parent, ierr)
    call MPI_Comm_disconnect(parent, ierr)
    call MPI_Finalize(ierr)
    stop
  end subroutine
end program
