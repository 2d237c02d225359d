# Checks a cluster of two nodes of eight GPUs, under the Kubeflow MPI operator. Push the
# Dockerfile's image to your registry, and put its name in both `image` fields.
#
#   kubectl apply -f examples/mpijob.yaml
#   kubectl logs -f job/collbench-launcher
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: collbench
spec:
  mpiImplementation: OpenMPI
  # mpirun starts a rank for each slot of the operator's hostfile, so this is the GPUs of a worker.
  slotsPerWorker: 8
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    # This frees the GPUs when the job ends, and keeps the launcher's log.
    cleanPodPolicy: Running
    # A worker's name can reach the DNS a little after the worker is ready.
    backoffLimit: 2
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      # Each try is then a pod of its own, whose log stays when it fails.
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: collbench:latest
              command:
                - mpirun
                # NCCL places its threads near the GPU only if the rank is unbound.
                - --bind-to
                - none
                # The ranks start through ssh, which drops the image's environment. Each NCCL_
                # variable needs a -x too.
                - -x
                - LD_LIBRARY_PATH
                # Any other benchmark and its options can stand here.
                - bench_check
                - --backend=nccl
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            # The operator runs sshd in a worker that has no command.
            - name: worker
              image: collbench:latest
              readinessProbe:
                tcpSocket:
                  port: 2222
              securityContext:
                capabilities:
                  # RDMA pins memory.
                  add: [IPC_LOCK]
              resources:
                # A limit on CPU time would throttle the threads that poll.
                requests:
                  cpu: 32
                # Add your cluster's RDMA resource here. Without one, NCCL uses TCP between nodes.
                limits:
                  nvidia.com/gpu: 8
              volumeMounts:
                - name: shared-memory
                  mountPath: /dev/shm
          volumes:
            # A container's own /dev/shm of 64 MiB is too small for NCCL.
            - name: shared-memory
              emptyDir:
                medium: Memory
