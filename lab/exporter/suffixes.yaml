# The attribute at the end of the name: kafka_network_requestmetrics_localtimems_99thpercentile{request="Produce"}
includeObjectNames:
  - kafka.network:type=RequestMetrics,request=Produce,*
  - kafka.network:type=RequestMetrics,request=Metadata,*
  - kafka.network:type=RequestChannel,*
  - kafka.network:type=SocketServer,*
  - kafka.server:type=KafkaRequestHandlerPool,*
  - kafka.server:type=DelayedOperationPurgatory,*
  - kafka.server:type=ReplicaManager,*
  - kafka.log:type=LogFlushStats,*
lowercaseOutputName: true
lowercaseOutputLabelNames: true
rules:
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+), (\w+)=(\w+)><>(\w+)'
    name: kafka_$1_$2_$3_$6
    labels: { "$4": "$5" }
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)><>(\w+)'
    name: kafka_$1_$2_$3_$4
