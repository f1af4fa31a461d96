import path from 'node:path';
import type { ContainerSpec } from '../../engines/spec.ts';
import { usageFailure } from '../../system/errors.ts';
import { writeAtomically } from '../../system/files.ts';
import { readJsonc } from '../../system/jsonc.ts';
import { readConfined } from '../../workspace/host-paths.ts';
import type { ManagedProject } from './project.ts';

// What an unprivileged program needs on x86-64 and arm64. Left out: the calls that administer the machine, and those
// with a record of kernel exploits (bpf, io_uring, key rings, perf events, userfaultfd, the new mount API).
const ALLOWED = {
  files: `open openat openat2 creat close close_range read readv pread64 preadv preadv2 write writev pwrite64 pwritev
    pwritev2 lseek dup dup2 dup3 fcntl flock ioctl pipe pipe2 sendfile splice tee copy_file_range truncate ftruncate
    fallocate fadvise64 readahead cachestat fsync fdatasync sync syncfs sync_file_range
    io_setup io_submit io_getevents io_pgetevents io_cancel io_destroy`,
  names: `stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents getdents64 getcwd chdir
    fchdir mkdir mkdirat rmdir mknod mknodat link linkat symlink symlinkat readlink readlinkat unlink unlinkat rename
    renameat renameat2 umask chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat
    futimesat getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr removexattr
    lremovexattr fremovexattr`,
  memory: `brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 mlockall munlock munlockall mseal
    membarrier memfd_create map_shadow_stack pkey_alloc pkey_free pkey_mprotect get_mempolicy set_mempolicy mbind`,
  processes: `fork vfork clone clone3 execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp
    setpgid getsid setsid pidfd_open prctl arch_prctl personality set_tid_address set_robust_list get_robust_list rseq
    getrlimit setrlimit prlimit64 getrusage times ptrace process_vm_readv process_vm_writev`,
  scheduling: `futex futex_waitv futex_wait futex_wake futex_requeue sched_yield sched_getaffinity sched_setaffinity
    sched_getattr sched_setattr sched_getparam sched_setparam sched_getscheduler sched_setscheduler
    sched_get_priority_min sched_get_priority_max sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set`,
  identity: `getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid setfsuid setgid
    setregid setresgid setfsgid setgroups capget capset`,
  signals: `kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend
    rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 pause restart_syscall`,
  time: `time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep alarm getitimer setitimer timer_create
    timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime`,
  events: `select pselect6 poll ppoll epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd
    eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch`,
  sockets: `socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt sendto
    sendmsg sendmmsg recvfrom recvmsg recvmmsg`,
  ipc: `shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink
    mq_timedsend mq_timedreceive mq_notify mq_getsetattr`,
  machine: 'uname sysinfo getcpu getrandom',
  // Codex's sandbox and a browser's need these. The kernel allows the mounts only in a process's own user namespace.
  sandboxes: `unshare mount umount2 pivot_root chroot seccomp landlock_create_ruleset landlock_add_rule
    landlock_restrict_self`,
};
const SOCKET_FAMILIES = { AF_UNIX: 1, AF_INET: 2, AF_INET6: 10, AF_NETLINK: 16 };
/** Programs take this error for an older kernel, and use an older call. */
const ENOSYS = 38;

/** Writes our profile, or a copy of the user's, for the engine to read. */
export function seccompProfile({ stateFolder }: ManagedProject, named?: string): ContainerSpec['seccomp'] {
  const file = path.join(stateFolder, 'seccomp.json');
  writeAtomically(file, JSON.stringify(named === undefined ? ourProfile() : readProfile(named)));
  return { file, isOurs: named === undefined };
}

function ourProfile(): object {
  const action = 'SCMP_ACT_ALLOW';
  const sockets = Object.values(SOCKET_FAMILIES).map((value) => ({
    names: ['socket'],
    action,
    args: [{ index: 0, value, op: 'SCMP_CMP_EQ' }],
  }));
  const names = Object.values(ALLOWED).flatMap((group) => group.split(/\s+/));
  return { defaultAction: 'SCMP_ACT_ERRNO', defaultErrnoRet: ENOSYS, syscalls: [{ names, action }, ...sockets] };
}

function readProfile(file: string): object {
  const fix = 'Give --seccomp a profile in JSON, with a "defaultAction". `--seccomp default` goes back to ours.';
  const source = readJsonc(file, 'usage', { read: readConfined });
  if (!source) throw usageFailure(`There is no file ${file}.`, fix);
  const profile = source.value as { defaultAction?: unknown } | null;
  if (typeof profile?.defaultAction === 'string') return profile;
  throw usageFailure(`${file} is not a seccomp profile.`, fix);
}
