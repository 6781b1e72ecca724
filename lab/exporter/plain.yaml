# The exporter's own names: kafka_network_RequestMetrics_Mean{name="LocalTimeMs",request="Produce"}
includeObjectNames:
  - kafka.network:type=RequestMetrics,request=Produce,*
  - kafka.network:type=RequestMetrics,request=Metadata,*
  - kafka.network:type=RequestChannel,*
  - kafka.network:type=SocketServer,*
  - kafka.server:type=KafkaRequestHandlerPool,*
  - kafka.server:type=DelayedOperationPurgatory,*
  - kafka.server:type=ReplicaManager,*
  - kafka.server:type=app-info,*
  - kafka.log:type=LogFlushStats,*
