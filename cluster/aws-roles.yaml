AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  The instance profiles and the security group that ray_config.yaml names. Ray's own default profile reaches the head
  only, and its own group admits SSH from anywhere.

Parameters:
  Bucket:
    Type: String
    Description: The existing bucket that holds runs and data.
  SshFrom:
    Type: String
    Description: The addresses from which you run `ray up`, such as 203.0.113.7/32.
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}/([89]|[12]\d|3[0-2])'
    ConstraintDescription: must be an IPv4 range with a prefix of 8 bits or more

Outputs:
  SecurityGroup:
    Value: {"Fn::GetAtt": [Nodes, GroupId]}

Resources:
  Nodes: # In the region's default VPC.
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Verigrad nodes
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: SshFrom}}
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      IpProtocol: "-1"
      GroupId: {"Fn::GetAtt": [Nodes, GroupId]}
      SourceSecurityGroupId: {"Fn::GetAtt": [Nodes, GroupId]}
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: read-the-bucket # Only the driver writes a run.
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["s3:GetObject", "s3:ListBucket"]
                Resource: [{"Fn::Sub": "arn:aws:s3:::${Bucket}"}, {"Fn::Sub": "arn:aws:s3:::${Bucket}/*"}]
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: ["arn:aws:iam::aws:policy/AmazonEC2FullAccess"] # What Ray's default gives its autoscaler.
      Policies:
        - PolicyName: write-runs-and-start-workers
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:PutObject
                  - s3:DeleteObject
                  - s3:ListBucket
                  - s3:ListBucketMultipartUploads
                  - s3:AbortMultipartUpload
                Resource: [{"Fn::Sub": "arn:aws:s3:::${Bucket}"}, {"Fn::Sub": "arn:aws:s3:::${Bucket}/*"}]
              - {Effect: Allow, Action: "iam:PassRole", Resource: {"Fn::GetAtt": [WorkerRole, Arn]}}
              - {Effect: Allow, Action: "ssm:GetParameters", Resource: "arn:aws:ssm:*::parameter/aws/service/*"}
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: verigrad-worker, Roles: [{Ref: WorkerRole}]}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: verigrad-head, Roles: [{Ref: HeadRole}]}
