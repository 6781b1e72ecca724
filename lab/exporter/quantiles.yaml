# Names as most dashboards expect them: kafka_network_requestmetrics_localtimems{quantile="0.99",request="Produce"}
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
rules:
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)Percent><>(?:MeanRate|Value)'
    name: kafka_$1_$2_$3_percent
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+), (\w+)=(\w+)><>(\d+)thPercentile'
    name: kafka_$1_$2_$3
    labels: { "$4": "$5", quantile: "0.$6" }
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)><>(\d+)thPercentile'
    name: kafka_$1_$2_$3
    labels: { quantile: "0.$4" }
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+), (\w+)=(\w+)><>Count'
    name: kafka_$1_$2_$3_count
    labels: { "$4": "$5" }
    type: COUNTER
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+), (\w+)=(\w+)><>Value'
    name: kafka_$1_$2_$3
    labels: { "$4": "$5" }
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)><>Value'
    name: kafka_$1_$2_$3
