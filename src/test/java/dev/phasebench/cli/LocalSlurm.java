package dev.phasebench.cli;

import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A real Slurm on loopback: two nodes, each with two pretend GPUs. Its daemons are the sandbox's, and end with it. */
final class LocalSlurm {
    private static final String CONFIG = """
            ClusterName=test
            SlurmctldHost=HOST(127.0.0.1)
            SlurmctldPort=%d
            SlurmUser=OWNER
            SlurmdUser=OWNER
            AuthInfo=socket=HOME/munge.socket
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            StateSaveLocation=HOME
            SlurmdSpoolDir=HOME/%%n
            SlurmctldPidFile=HOME/controller.pid
            SlurmdPidFile=HOME/%%n.pid
            ProctrackType=proctrack/linuxproc
            MpiDefault=none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=sched_interval=1,batch_sched_delay=0
            SlurmdParameters=config_overrides
            GresTypes=gpu
            NodeName=DEFAULT CPUs=2 Gres=gpu:2
            NodeName=one NodeHostname=HOST NodeAddr=127.0.0.1 Port=%d
            NodeName=two NodeHostname=HOST NodeAddr=127.0.0.1 Port=%d
            PartitionName=gpu Nodes=one,two Default=YES
            """;

    private final Sandbox box;

    /** {@code home} is an empty folder with no space in its path. */
    LocalSlurm(Sandbox box, Path home) throws IOException {
        this.box = box;
        Files.writeString(
                home.resolve("slurm.conf"),
                CONFIG.formatted(freePort(), freePort(), freePort())
                        .replace("HOST", ask("hostname", "-s").strip())
                        .replace("OWNER", System.getProperty("user.name"))
                        .replace("HOME", home.toString()));
        Files.writeString(
                home.resolve("gres.conf"),
                "Name=gpu File=/dev/null Flags=nvidia_gpu_env\nName=gpu File=/dev/zero Flags=nvidia_gpu_env\n");
        box.environment.put("SLURM_CONF", home.resolve("slurm.conf").toString());
        ask("/usr/sbin/mungekey", "--keyfile=" + home.resolve("munge.key"));
        String munged = "/usr/sbin/munged -F --force --key-file=@.key --socket=@.socket --pid-file=@.pid --seed-file=@";
        box.start(munged.replace("@", home.resolve("munge").toString()).split(" "));
        await().until(() -> Files.exists(home.resolve("munge.socket")));
        box.start("/usr/sbin/slurmctld", "-D");
        for (String node : List.of("one", "two")) {
            Files.createDirectory(home.resolve(node));
            box.start("/usr/sbin/slurmd", "-D", "-N", node);
        }
        await().atMost(Duration.ofMinutes(1))
                .until(() -> ask("sinfo", "--noheader", "--Node", "--states=idle", "--responding")
                                .lines()
                                .count()
                        == 2);
    }

    /** The ids of the jobs in those states. */
    List<String> jobs(String states) throws IOException {
        return ask("squeue", "--noheader", "--format=%i", "--states=" + states)
                .lines()
                .toList();
    }

    String ask(String... command) throws IOException {
        return box.start(command).exits(0).out();
    }

    private static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
