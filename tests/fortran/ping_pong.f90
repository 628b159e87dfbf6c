! Times a ping-pong of two ranks in C, mpi (which mpif.h shares) and mpi_f08. They take turns, so drift affects all alike.
subroutine trips_in_mpi(buffer, bytes, trips, rank)
  use mpi
  character :: buffer(*)
  integer :: bytes, trips, rank, i, ierr
  do i = 1, trips
    if (rank == 0) call MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, ierr)
    call MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
    if (rank == 1) call MPI_Send(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, ierr)
  end do
end subroutine

subroutine trips_in_f08(buffer, bytes, trips, rank)
  use mpi_f08
  integer :: bytes, trips, rank, i
  character :: buffer(bytes)
  do i = 1, trips
    if (rank == 0) call MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD)
    call MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    if (rank == 1) call MPI_Send(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD)
  end do
end subroutine

program ping_pong
  use mpi_f08
  implicit none
  integer, parameter :: sizes(3) = [8, 1024, 65536], trips(3) = [2000, 1000, 100], rounds = 201
  character, save :: buffer(maxval(sizes))
  real(8) :: times(rounds, 3), start, medians(3)
  integer :: rank, s, round, way

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) print '(a)', '   bytes    C (ns)  mpi (ns)  f08 (ns)     mpi/C     f08/C'
  do s = 1, size(sizes)
    do round = 1, rounds
      do way = 1, 3
        start = MPI_Wtime()
        if (way == 1) call trips_in_c(buffer, sizes(s), trips(s), rank)
        if (way == 2) call trips_in_mpi(buffer, sizes(s), trips(s), rank)
        if (way == 3) call trips_in_f08(buffer, sizes(s), trips(s), rank)
        times(round, way) = (MPI_Wtime() - start) / trips(s) / 2 * 1e9
      end do
    end do
    medians = [(median(times(:, way)), way = 1, 3)]
    if (rank == 0) print '(i8, 3f10.1, 2f10.3)', sizes(s), medians, medians(2:) / medians(1)
  end do
  call MPI_Finalize()

contains

  real(8) function median(x)
    real(8), intent(in) :: x(:)
    integer :: i
    median = minval(x, [(2 * count(x <= x(i)) > size(x), i = 1, size(x))])
  end function
end program
